#include "profile/formats/gecko/frames.h"

#include "profile/base/budget.h"
#include "profile/formats/input/parsing.h"

namespace stackwire::gecko {
namespace {

constexpr auto kNowhere = std::string_view::npos;

std::optional<std::uint64_t> parse_address(std::string_view text) {
  return take_prefix(text, "0x") ? parse_number<std::uint64_t>(text, 16) : std::nullopt;
}

/// Sets the URL and position from `URL:line` or `URL:line:column`. False if it is neither.
bool read_place(std::string_view place, FunctionView& frame) {
  const std::optional<std::int32_t> last = take_position(place);
  if (!last) return false;
  const std::optional<std::int32_t> line = take_position(place);
  frame.line = zero_based(line.value_or(*last));
  if (line) frame.column = std::max(*last - 1, 0);
  // A script that another loaded is "loader -> script".
  const std::size_t arrow = place.rfind(" -> ");
  frame.url = arrow == kNowhere ? place : place.substr(arrow + 4);
  frame.kind = FunctionKind::script;
  return true;
}

/// A raw location: `name (URL:3:13)[1]`, `URL:1:1`, `name (in library)`, or else a label.
FunctionView parse_location(std::string_view location) {
  const FunctionView label{.kind = FunctionKind::label, .name = location};
  FunctionView frame;
  if (location.ends_with(']')) {
    const std::size_t open = location.find_last_not_of("0123456789", location.size() - 2);
    if (open != kNowhere && location[open] == '[') location = location.substr(0, open);
  }
  if (const std::size_t in = location.rfind(" (in "); in != kNowhere) {
    const std::string_view library = location.substr(in + 5, location.find(')', in) - in - 5);
    if (library == "wasm") return {.kind = FunctionKind::label, .name = location.substr(0, in)};
    return {.kind = FunctionKind::native, .name = location.substr(0, in), .library = library};
  }
  if (const std::size_t open = location.rfind(" (");
      open != kNowhere && take_suffix(location, ")")) {
    frame.name = location.substr(0, open);
    return read_place(location.substr(open + 2), frame) ? frame : label;
  }
  // A label may end in a URL with a port, but then it starts with a word.
  const bool starts_with_url = location.find(':') < location.find(' ');
  return starts_with_url && read_place(location, frame) ? frame : label;
}

FunctionKind refined_kind(const FunctionView& frame, std::string_view category,
                          std::string_view subcategory) {
  if (frame.kind == FunctionKind::label && category == "GC / CC") return FunctionKind::gc;
  if (frame.kind == FunctionKind::native && category == "Kernel") return FunctionKind::kernel;
  const bool wasm = subcategory.starts_with("Wasm") || frame.url.ends_with(".wasm") ||
                    frame.name.starts_with("wasm-function[");
  return frame.kind == FunctionKind::script && wasm ? FunctionKind::wasm : frame.kind;
}

}  // namespace

Frames::Frames(const ProcessContent& process, const StackTables& tables, const ReadOptions& options,
               ProfileBuilder& builder)
    : process_(process),
      tables_(tables),
      strings_(tables.strings.empty() ? process.shared.strings : tables.strings),
      libraries_(tables.libraries.empty() ? process.shared.libraries : tables.libraries),
      options_(options),
      builder_(builder),
      made_(tables.frames.rows() * 2) {
  if (process.meta.processed_version) return;
  budget::spend(libraries_.size());
  for (const Library& library : libraries_) libraries_by_end_[library.end] = &library;
}

std::optional<std::string_view> Frames::string(std::size_t index) const {
  if (index >= strings_.size()) return std::nullopt;
  budget::spend_bytes(strings_[index].size());
  return strings_[index];
}

std::optional<Frames::Described> Frames::describe_raw(std::size_t row, bool innermost) const {
  const auto location = string(tables_.frames["location"].index(row));
  if (!location) return std::nullopt;
  Described described{.address = parse_address(*location)};
  if (!described.address) return Described{parse_location(*location)};
  std::uint64_t& address = *described.address;
  const auto above = libraries_by_end_.upper_bound(address);
  if (above != libraries_by_end_.end() && above->second->start <= address) {
    described.library = above->second;
    address += described.library->offset - described.library->start;
    // A return address may be just past the end of its function. The processed format has already
    // subtracted 1.
    if (!innermost) --address;
  }
  return described;
}

/// From version 64, the Firefox Profiler applies source maps and keeps both places.
void Frames::use_original_place(std::size_t row, Described& described) const {
  const Table& places = tables_.original_places;
  const std::size_t start =
      tables_.functions["originalLocation"].index(tables_.frames["func"].index(row));
  const std::size_t source = places["source"].index(start);
  const auto file = string(tables_.sources["filename"].index(source));
  if (!file) return;
  described.frame.url = *file;
  described.frame.line = zero_based(places["line"].position(start));
  described.frame.column = zero_based(places["column"].position(start));
  const std::size_t reached = tables_.frames["originalLocation"].index(row);
  described.line = places["source"].index(reached) == source ? places["line"].position(reached) : 0;
}

std::optional<Frames::Described> Frames::describe_processed(std::size_t row) const {
  const Table& functions = tables_.functions;
  const std::size_t function = tables_.frames["func"].index(row);
  const auto name = string(functions["name"].index(function));
  if (!name) return std::nullopt;

  Described described{.frame = {.name = *name}, .address = parse_address(*name)};
  FunctionView& frame = described.frame;
  // Version 58 moved the file to the sources, and version 70 the library to the frame.
  const std::size_t source =
      process_.shared.sources["filename"].index(functions["source"].index(function));
  frame.url = string(std::min(source, functions["fileName"].index(function))).value_or("");
  frame.line = zero_based(functions["lineNumber"].position(function));
  frame.column = zero_based(functions["columnNumber"].position(function));
  if (functions["isJS"].number(function) == 1) {
    if (frame.name.starts_with("(root scope)")) frame.name = {};
    described.address.reset();
    use_original_place(row, described);
    return described;
  }
  const std::size_t library =
      std::min(tables_.frames["lib"].index(row),
               tables_.resources["lib"].index(functions["resource"].index(function)));
  const std::size_t offset = tables_.frames["address"].index(row);
  if (library < libraries_.size()) {
    described.library = &libraries_[library];
    if (described.address && offset != SIZE_MAX) described.address = offset;
  }
  const bool is_code = described.library != nullptr || !frame.url.empty() || offset != SIZE_MAX;
  frame.kind = is_code ? FunctionKind::native : FunctionKind::label;
  return described;
}

std::optional<Frames::Entry> Frames::make(std::size_t row, bool innermost) {
  const std::optional<Described> described =
      process_.meta.processed_version ? describe_processed(row) : describe_raw(row, innermost);
  if (!described) return std::nullopt;
  auto [frame, address, library, line] = *described;
  Entry entry;
  if (library != nullptr) frame.library = library->path;

  std::string symbol;
  if (address) {
    if (library != nullptr && !library->build_id.empty() && options_.name_address) {
      symbol = options_.name_address({library->path, library->build_id, *address});
    }
    entry.unnamed = symbol.empty();
    if (entry.unnamed) symbol = address_name(frame.library, *address);
    frame.name = symbol;
    frame.kind = FunctionKind::native;
  }

  std::string_view category;
  std::string_view subcategory;
  if (const std::size_t index = tables_.frames["category"].index(row);
      index < process_.meta.categories.size()) {
    const auto& [name, subcategories] = process_.meta.categories[index];
    const std::size_t sub = tables_.frames["subcategory"].index(row);
    category = name;
    if (sub < subcategories.size()) subcategory = subcategories[sub];
    entry.idle = category == "Idle";
  }
  frame.kind = refined_kind(frame, category, subcategory);
  if (frame.kind == FunctionKind::wasm) {
    // The line of a WebAssembly frame is a byte offset, which V8 and DevTools store as the column.
    frame.column = frame.line + 1;
    frame.line = 0;
  } else if (!frame.url.empty()) {
    entry.line = static_cast<std::uint32_t>(line.value_or(tables_.frames["line"].position(row)));
  }
  if (frame.kind != FunctionKind::label || frame.name != "(root)")
    entry.id = builder_.function(frame);
  return entry;
}

std::optional<Frames::Entry> Frames::at(std::size_t row, bool innermost) {
  if (row >= tables_.frames.rows()) return std::nullopt;
  std::optional<Entry>& entry = made_[row * 2 + (innermost ? 1 : 0)];
  if (!entry) entry = make(row, innermost);
  return entry;
}

}  // namespace stackwire::gecko
