/// The offsets are those of vm_core.h, method.h and iseq.c.
#include "profile/runtimes/ruby/calls.h"

#include <bit>

namespace stackwire::runtimes::ruby {
namespace {

constexpr std::size_t kMaxKnownRubyFunctions = 50'000;
// Offsets in an `rb_iseq_constant_body`.
constexpr std::uint64_t kBodySize = 4;
constexpr std::uint64_t kBodyInstructions = 8;
constexpr std::uint64_t kBodyPath = 64;
constexpr std::uint64_t kBodyBaseLabel = 72;
constexpr std::uint64_t kBodyLabel = 80;
constexpr std::uint64_t kBodyFirstLine = 88;
// Offsets in an `rb_callable_method_entry_t`.
constexpr std::uint64_t kEntryDefinition = 16;
constexpr std::uint64_t kEntryOwner = 32;

/// The method that a frame runs, or that its block was written in, or 0.
std::uint64_t method_entry_of(const Pages& pages, std::uint64_t environment) {
  constexpr int kDeepestBlock = 64;
  constexpr std::uint64_t kIsOutermost = 2;
  constexpr std::uint64_t kSpecialVariables = 2;
  constexpr std::uint64_t kMethodEntry = 6;
  const auto is_memo = [&](std::uint64_t value, std::uint64_t kind) {
    return type_of(pages, value) == ValueType::memo && (pages.at(value) >> 12 & 15) == kind;
  };
  for (int depth = 0; depth < kDeepestBlock; ++depth) {
    std::uint64_t slot = pages.at(environment - 16);
    if (is_memo(slot, kSpecialVariables)) slot = pages.at(slot + 8);
    if (is_memo(slot, kMethodEntry)) return slot;
    if ((pages.at(environment) & kIsOutermost) != 0) break;
    environment = pages.at(environment - 8) & ~std::uint64_t{3};
  }
  return 0;
}

/// How many line entries begin at or before an instruction, from a `succ_index_table`.
std::uint64_t rank_of(const Pages& pages, std::uint64_t table, std::uint64_t position) {
  // The first ranks are stored as they are, nine to a word. Each block of 512 positions after them
  // has its first rank, seven more within it, and a bit for each position.
  constexpr std::uint64_t kStoredRanks = 54;
  if (position < kStoredRanks)
    return pages.at(table + position / 9 * 8) >> (position % 9 * 7) & 127;
  position -= kStoredRanks;
  const std::uint64_t block = table + 48 + position / 512 * 80;
  const std::uint64_t word = position % 512 / 64;
  return pages.at<std::uint32_t>(block) +
         (word == 0 ? 0 : pages.at(block + 8) >> ((word - 1) * 9) & 511) +
         std::popcount(pages.at(block + 16 + 8 * word) << (63 - position % 64));
}

/// A singleton method is named after its receiver, which must then be a class or a module.
std::uint64_t named_receiver(const Pages& pages, std::uint64_t self) {
  const ValueType type = type_of(pages, self);
  return type == ValueType::klass || type == ValueType::module ? self : 0;
}

}  // namespace

std::shared_ptr<const Function>& Calls::known(const Identity& identity) {
  if (functions_.size() >= kMaxKnownRubyFunctions) functions_.clear();
  return functions_[identity];
}

std::string Calls::prefix_of(const Pages& pages, std::uint64_t owner,
                             std::uint64_t receiver) const {
  if (owner == 0) return "";
  if (const std::string name = objects_.name_of_class(pages, owner); !name.empty())
    return name + '#';
  const std::string name = objects_.name_of_class(pages, receiver);
  return name.empty() ? name : name + '.';
}

std::uint32_t Calls::line_at(const Pages& pages, std::uint64_t body,
                             std::uint64_t instruction) const {
  constexpr std::uint64_t kLineEntryBytes = 12;
  const std::uint64_t lines = body + (version_ < 32 ? 120 : 112);
  const std::uint64_t next = (instruction - pages.at(body + kBodyInstructions)) / 8;
  if (next > pages.at<std::uint32_t>(body + kBodySize)) return 0;
  const auto count = pages.at<std::uint32_t>(lines + 16);
  // A frame points past the instruction that it executes.
  const std::uint64_t rank =
      count > 1 ? rank_of(pages, pages.at(lines + 24), next - (next > 0 ? 1 : 0)) : count;
  if (rank == 0 || rank > count) return 0;
  return std::max(pages.at<std::int32_t>(pages.at(lines) + kLineEntryBytes * (rank - 1)), 0);
}

JitCall Calls::of_script(const Pages& pages, const ControlFrame& frame) {
  if (type_of(pages, frame.code) != ValueType::memo) return {};
  const std::uint64_t body = pages.at(frame.code + 16);
  const std::uint64_t entry = method_entry_of(pages, frame.environment);
  const std::uint64_t owner = entry != 0 ? pages.at(entry + kEntryOwner) : 0;
  const std::uint64_t receiver = named_receiver(pages, frame.self);
  // Ruby 3.1 has the line as an object, whose lowest bit says that it is an integer.
  const auto first_line = pages.at<std::int32_t>(body + kBodyFirstLine) >> (version_ < 32 ? 1 : 0);
  std::shared_ptr<const Function>& function =
      known({body, pages.at(body + kBodyLabel), pages.at(body + kBodyPath),
             static_cast<std::uint64_t>(first_line), owner, receiver});
  if (!function) {
    std::string label = objects_.string_at(pages, pages.at(body + kBodyLabel));
    const std::string base = objects_.string_at(pages, pages.at(body + kBodyBaseLabel));
    if (label.empty()) return {};
    // A block's label is "block in NAME". One that `define_method` has made a method of has the
    // name of the code around it.
    if (label.ends_with(base) && !base.starts_with('<'))
      label.insert(label.size() - base.size(), prefix_of(pages, owner, receiver));
    std::string path = objects_.path_at(pages, pages.at(body + kBodyPath));
    // Evaluated code has only the path that its caller gave, such as Rack's "config.ru".
    if (!path.empty() && path.find_first_of("/<(") != 0) path = locate_source_(path);
    function = std::make_shared<const Function>(Function{
        .name = std::move(label), .url = url_of_file(path), .line = std::max(first_line, 1) - 1});
  }
  return {function, line_at(pages, body, frame.instruction)};
}

JitCall Calls::of_c_method(const Pages& pages, const ControlFrame& frame) {
  constexpr std::uint64_t kDefinitionId = 32;
  const std::uint64_t entry = method_entry_of(pages, frame.environment);
  if (entry == 0) return {};
  const std::uint64_t id = pages.at(pages.at(entry + kEntryDefinition) + kDefinitionId);
  const std::uint64_t owner = pages.at(entry + kEntryOwner);
  const std::uint64_t receiver = named_receiver(pages, frame.self);
  std::shared_ptr<const Function>& function = known({0, id, 0, 0, owner, receiver});
  if (!function) {
    const std::string name = objects_.name_of_id(pages, id);
    if (name.empty()) return {};
    function =
        std::make_shared<const Function>(Function{.kind = FunctionKind::native,
                                                  .name = prefix_of(pages, owner, receiver) + name,
                                                  .library = library_});
  }
  return {function};
}

}  // namespace stackwire::runtimes::ruby
