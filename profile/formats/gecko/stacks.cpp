#include "profile/formats/gecko/stacks.h"

namespace stackwire::gecko {

Stacks::Stacks(const ProcessContent& process, const StackTables& tables, const ReadOptions& options,
               ProfileBuilder& builder)
    : builder_(builder),
      frames_(process, tables, options, builder),
      frame_(tables.stacks["frame"]),
      prefix_(tables.stacks["prefix"]),
      prefix_offset_(tables.stacks["prefixOffset"]) {
  for (std::size_t row = 0; row < tables.stacks.rows(); ++row) callers_.push_back(make(row, false));
}

std::optional<Stacks::Entry> Stacks::make(std::size_t row, bool innermost) {
  std::optional<std::size_t> prefix;
  if (prefix_.number(row).value_or(-1) != -1) prefix = prefix_.index(row);
  if (prefix_offset_.number(row).value_or(0) != 0) prefix = row - prefix_offset_.index(row);
  // A prefix always comes first, which rules out cycles.
  if (prefix && (*prefix >= row || !callers_[*prefix])) return std::nullopt;
  const std::optional<Frames::Entry> frame = frames_.at(frame_.index(row), innermost);
  if (!frame) return std::nullopt;

  Entry entry = prefix ? *callers_[*prefix] : Entry{};
  entry.idle = frame->idle.value_or(entry.idle);
  if (!frame->id) return entry;
  // Most stacks end in an address in JIT code or in the engine. If it is unsymbolized, it is
  // dropped, because it would take the self time of the function or label that it belongs to.
  if (frame->unnamed && entry.stack != StackId::idle) {
    const Batch& draft = builder_.draft();
    const FunctionKind caller = draft[draft.function_of(entry.stack)].kind;
    if (caller != FunctionKind::native && caller != FunctionKind::kernel) return entry;
  }
  entry.stack = builder_.stack(entry.stack, *frame->id, frame->line);
  return entry;
}

std::optional<Stacks::Entry> Stacks::sampled(std::size_t row) {
  std::optional<Entry> entry = row < callers_.size() ? make(row, true) : std::nullopt;
  if (!entry) return std::nullopt;
  if (entry->idle) return Entry{.idle = true};
  if (entry->stack == StackId::idle) {
    const FunctionId program =
        builder_.function({.kind = FunctionKind::label, .name = "(program)"});
    entry->stack = builder_.stack(StackId::idle, program);
  }
  return entry;
}

}  // namespace stackwire::gecko
