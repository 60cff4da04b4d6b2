#include "profile/native/symbols/jit_dump.h"

#include <algorithm>
#include <utility>

#include "profile/base/text.h"
#include "profile/base/url.h"
#include "profile/native/machine/byte_reader.h"
#include "profile/native/symbols/v8_names.h"

namespace stackwire::native {
namespace {

// NOLINTNEXTLINE(performance-enum-size): it is a field of the file.
enum class DumpRecord : std::uint32_t { load = 0, move = 1, lines = 2 };
constexpr std::uint64_t kDumpRecordHeaderBytes = 16;
constexpr std::size_t kMaxDumpedFunctions = 500'000;
constexpr std::size_t kMaxDumpedNameBytes = 4096;

std::string_view take_c_string(ByteReader& in) {
  return in.text(std::min(in.rest().find('\0'), in.rest().size()) + 1)
      .substr(0, kMaxDumpedNameBytes);
}

}  // namespace

Function jit_function(const JitDump::Place& place) {
  if (std::optional<Function> script = parse_v8_name(place.name)) return std::move(*script);
  return {.kind = FunctionKind::native,
          .name = std::string(place.name.empty() ? "[jit]" : place.name),
          .url = place.file.starts_with('/') ? file_url(place.file) : std::string(place.file),
          .library = "[jit]",
          .line = static_cast<std::int32_t>(place.first_line - 1)};
}

Function jit_function_among(std::span<const std::string_view> names) {
  constexpr std::size_t kMostShown = 3;
  // The tiers of one function have different names, and are the same function.
  std::vector<Function> functions;
  for (const std::string_view name : names) {
    Function function = jit_function({name});
    if (std::ranges::count(functions, function) == 0) functions.push_back(std::move(function));
    if (functions.size() > kMostShown) break;
  }
  if (functions.size() == 1) return std::move(functions.front());
  Function either = jit_function({});
  for (std::size_t i = 0; i < functions.size(); ++i) {
    either.name = i == 0 ? "" : either.name + " or ";
    either.name += i < kMostShown ? functions[i].name : "others";
  }
  return either;
}

bool JitDump::is_dump(std::string_view path) {
  return file_name(path).starts_with("jit-") && path.ends_with(".dump");
}

std::string_view JitDump::bytes_at(std::uint64_t offset, std::uint64_t size) {
  const std::string_view whole = file_->extent();
  if (offset > whole.size() || size > whole.size() - offset) return {};
  const std::string_view part = whole.substr(offset, size);
  return file_->copy_in(part) ? part : std::string_view();
}

bool JitDump::read_file_header() {
  constexpr std::uint32_t kMagic = 0x4A695444;
  constexpr std::uint64_t kHeaderBytes = 40;
  constexpr std::uint64_t kHasCpuTimestamps = 1;
  const std::string_view header = bytes_at(0, kHeaderBytes);
  if (load<std::uint32_t>(header, 0) != kMagic) return false;
  next_record_ = std::max<std::uint64_t>(*load<std::uint32_t>(header, 8), kHeaderBytes);
  has_monotonic_times_ = (*load<std::uint64_t>(header, 32) & kHasCpuTimestamps) == 0;
  return true;
}

bool JitDump::advance_to(Timestamp time) {
  if (!file_ || (next_record_ == 0 && !read_file_header())) return false;
  bool has_placed = false;
  for (;;) {
    ByteReader header(bytes_at(next_record_, kDumpRecordHeaderBytes));
    const DumpRecord kind{header.u32()};
    const std::uint64_t size = header.u32();
    const auto written = static_cast<std::int64_t>(header.u64());
    if (!header.ok() || size < kDumpRecordHeaderBytes) break;
    if (has_monotonic_times_ && written > time.time_since_epoch().count()) break;
    const std::string_view record = bytes_at(next_record_, size);
    if (record.empty()) break;  // It is still being written.
    const std::string_view body = record.substr(kDumpRecordHeaderBytes);
    if (kind == DumpRecord::lines) read_lines(body);
    if (kind == DumpRecord::load) has_placed |= read_load(body);
    if (kind == DumpRecord::move) has_placed |= read_move(body);
    next_record_ += size;
  }
  return has_placed;
}

void JitDump::read_lines(std::string_view body) {
  ByteReader in(body);
  announced_ = {};
  announced_start_ = in.u64();
  for (std::uint64_t count = in.u64(); count > 0 && in.ok(); --count) {
    const std::uint64_t offset = in.u64() - announced_start_;
    const std::uint32_t line = in.u32();
    in.skip(4);
    const std::string_view file = take_c_string(in);
    if (announced_.lines.empty()) announced_.file = file;
    // "\xff" stands for the file of the entry before. Lines of other files were inlined, and keep
    // the line that called them.
    if (in.ok() && (file == announced_.file || file == "\xff"))
      announced_.lines.push_back({offset, line});
  }
  std::ranges::stable_sort(announced_.lines, {}, &LineStart::offset);
}

bool JitDump::read_load(std::string_view body) {
  ByteReader in(body);
  in.skip(16);  // The pid, the tid and the virtual address.
  const std::uint64_t start = in.u64();
  DumpedCode code = start == announced_start_ ? std::exchange(announced_, {}) : DumpedCode{};
  code.size = in.u64();
  in.skip(8);
  code.name = take_c_string(in);
  // V8 adds the size of the ELF header that `perf inject` puts before the code. The specification
  // asks for true addresses, so another writer does the same only if its lines lie past the end.
  constexpr std::uint64_t kInjectedHeaderBytes = 0x40;
  if (!code.lines.empty() && code.lines.front().offset >= kInjectedHeaderBytes &&
      (code.lines.back().offset >= code.size || parse_v8_name(code.name))) {
    for (LineStart& line : code.lines) line.offset -= kInjectedHeaderBytes;
  }
  if (in.ok()) place(start, std::move(code));
  return in.ok();
}

bool JitDump::read_move(std::string_view body) {
  ByteReader in(body);
  in.skip(16);
  auto moved = code_.extract(in.u64());
  const std::uint64_t start = in.u64();
  if (moved && in.ok()) place(start, std::move(moved.mapped()));
  return in.ok();
}

void JitDump::place(std::uint64_t start, DumpedCode code) {
  if (start + code.size <= start) return;
  auto replaced = code_.upper_bound(start);
  if (replaced != code_.begin() &&
      start - std::prev(replaced)->first < std::prev(replaced)->second.size)
    --replaced;
  code_.erase(replaced, code_.lower_bound(start + code.size));
  if (code_.size() < kMaxDumpedFunctions) {
    code_.emplace(start, std::move(code));
  } else {
    has_dropped_names_ = true;
  }
}

JitDump::Place JitDump::place_at(std::uint64_t address) const {
  const auto after = code_.upper_bound(address);
  if (after == code_.begin()) return {};
  const auto& [start, code] = *std::prev(after);
  if (address - start >= code.size) return {};
  if (code.lines.empty()) return {code.name};
  const auto next = std::ranges::upper_bound(code.lines, address - start, {}, &LineStart::offset);
  const std::uint32_t first_line = code.lines.front().line;
  return {code.name, code.file, next == code.lines.begin() ? first_line : std::prev(next)->line,
          first_line};
}

}  // namespace stackwire::native
