#include "profile/runtimes/hotspot/methods.h"

#include <algorithm>
#include <utility>

#include "profile/base/url.h"
#include "profile/native/symbols/java_names.h"

namespace stackwire::runtimes::hotspot {
namespace {

constexpr std::size_t kMaxKnownMethods = 200'000;

/// Takes a `CompressedLineNumberWriteStream` of share/oops/method.hpp. A byte holds the steps of
/// both index and line, 255 announces two larger ones, and 0 ends the table.
std::vector<JavaMethod::LineStart> take_java_lines(std::string_view& table, int version) {
  const auto take_signed = [&] {
    const std::uint32_t zigzag = take_unsigned5(table, version).value_or(0);
    return (zigzag >> 1) ^ (0U - (zigzag & 1));
  };
  std::vector<JavaMethod::LineStart> lines;
  JavaMethod::LineStart start;
  while (!table.empty() && table.front() != 0) {
    const auto steps = static_cast<std::uint8_t>(table.front());
    table.remove_prefix(1);
    start.bytecode_index += steps == 0xFF ? take_signed() : steps >> 3U;
    start.line += steps == 0xFF ? take_signed() : steps & 7U;
    lines.push_back(start);
  }
  std::ranges::sort(lines, {}, &JavaMethod::LineStart::bytecode_index);
  return lines;
}

}  // namespace

JitCall JavaMethod::call_at(std::uint64_t bytecode_index) const {
  const auto after =
      std::ranges::upper_bound(lines, bytecode_index, {}, &LineStart::bytecode_index);
  const bool has_line = after != lines.begin() && bytecode_index < bytecode.end - bytecode.start;
  return {function, has_line ? std::prev(after)->line : 0};
}

std::shared_ptr<const JavaMethod> JavaMethods::read_method(std::uint64_t address,
                                                           const ReadLog& log) const {
  constexpr std::uint64_t kHasLineTable = 1;
  const auto field = [&](std::uint64_t object, Field member) {
    return read_field(log, object, member);
  };
  const std::uint64_t constant_part = field(address, layout_.const_method);
  const std::uint64_t pool = constant_part == 0 ? 0 : field(constant_part, layout_.constants);
  if (pool == 0) return nullptr;
  const std::uint64_t holder = field(pool, layout_.pool_holder);
  const std::string name = pool_text(layout_, log, pool, field(constant_part, layout_.name_index));
  const std::string holder_name = symbol_text(layout_, log, field(holder, layout_.class_name));
  if (name.empty() || holder_name.empty()) return nullptr;

  JavaMethod method;
  const auto bytecode_bytes =
      static_cast<std::uint16_t>(field(constant_part, layout_.bytecode_bytes));
  method.bytecode.start = constant_part + layout_.const_method_bytes;
  method.bytecode.end = method.bytecode.start + bytecode_bytes;
  if ((field(constant_part, layout_.method_flags) & kHasLineTable) != 0) {
    // The table follows the bytecode. It does not state its length, but has at most one entry for
    // each instruction. What lies after it may change, and stays out of the fingerprint.
    std::string table(std::size_t{4} * bytecode_bytes + 16, '\0');
    const native::ProcessMemory::Part part{method.bytecode.end, table};
    table.resize(memory_.read({&part, 1}));
    std::string_view rest = table;
    method.lines = take_java_lines(rest, layout_.version);
    log.add(method.bytecode.end, std::string_view(table).substr(0, table.size() - rest.size()));
  }

  std::string url = pool_text(layout_, log, pool,
                              layout_.source_index ? field(pool, layout_.source_index)
                                                   : field(holder, layout_.class_source_index));
  if (!url.empty()) url = locate_source_(holder_name.substr(0, holder_name.rfind('/') + 1) + url);
  const std::uint32_t first_line =
      method.lines.empty() ? 0
                           : std::ranges::min(method.lines, {}, &JavaMethod::LineStart::line).line;
  method.function = std::make_shared<const Function>(
      Function{.name = native::java_class_name(holder_name) + "." + name,
               .url = url.starts_with('/') ? file_url(url) : url,
               .line = static_cast<std::uint16_t>(first_line) - 1});
  return std::make_shared<const JavaMethod>(std::move(method));
}

std::shared_ptr<const JavaMethod> JavaMethods::at(std::uint64_t address, std::uint64_t epoch) {
  if (address == 0 || address % 8 != 0) return nullptr;
  if (const auto found = known_.find(address); found != known_.end()) {
    KnownMethod& known = found->second;
    if (std::exchange(known.epoch, epoch) == epoch || !known.fingerprint.has_changed(memory_) ||
        has_ended(layout_, memory_))
      return known.method;
    known_.erase(found);
  }
  const ReadLog log(memory_);
  std::shared_ptr<const JavaMethod> method = read_method(address, log);
  if (known_.size() >= kMaxKnownMethods) known_.clear();
  if (method) known_[address] = {method, log.fingerprint(), epoch};
  return method;
}

}  // namespace stackwire::runtimes::hotspot
