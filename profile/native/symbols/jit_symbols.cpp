#include "profile/native/symbols/jit_symbols.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "profile/base/scanning.h"

namespace stackwire::native {
namespace {

/// Takes a number and the space after it off `line`. The JVM writes "0x", and V8 does not.
std::optional<std::uint64_t> take_hex(std::string_view& line) {
  take_prefix(line, "0x");
  return parse_number<std::uint64_t>(take_until(line, ' '), 16);
}

}  // namespace

std::size_t JitSymbols::bytes_of(const Code& code) {
  constexpr std::size_t kNodeBytes = 64;  // The tree's links, its key and the allocator's headers.
  return kNodeBytes + sizeof code + code.name.size();
}

bool JitSymbols::continues_in(FileImage& file) const {
  if (file.stamp().inode != stamp_.inode || file.stamp().size <= stamp_.size) return false;
  const std::string_view tail = file.extent().substr(bytes_read_ - tail_.size(), tail_.size());
  return file.copy_in(tail) && tail == tail_;
}

bool JitSymbols::update(FileImage& file) {
  constexpr std::size_t kBlockBytes = std::size_t{1} << 20;
  constexpr std::size_t kTailBytes = 256;
  if (file.stamp() == stamp_) return false;
  if (!continues_in(file)) {
    bytes_read_ = 0;
    tail_.clear();
  }
  const std::uint64_t before = clock_;
  const std::optional<Timestamp> file_time = file.unchanged_since();
  if (replaced_.empty()) timed_lines_.clear();
  const std::string_view whole = file.extent();
  for (std::size_t at = bytes_read_; at < whole.size(); at += kBlockBytes) {
    const std::string_view block = whole.substr(at, kBlockBytes);
    if (!file.copy_in(block)) {
      stamp_ = {};  // It is being rewritten, so the next call starts over.
      return clock_ != before;
    }
    // A last line with no end is still being written.
    const std::size_t last_end = block.rfind('\n');
    if (last_end == std::string_view::npos) continue;
    const std::string_view lines = whole.substr(bytes_read_, at + last_end + 1 - bytes_read_);
    for (std::string_view rest = lines; !rest.empty();) {
      add_line(take_until(rest, '\n'), file_time);
      if (!file_time) continue;  // Only a running program's map can grow without end.
      if (bytes_held_ > max_bytes_) drop_least_used();
      replaced_.shrink_to(max_bytes_ / 4);
    }
    bytes_read_ += lines.size();
    tail_ = lines.substr(lines.size() - std::min(lines.size(), kTailBytes));
    file.discard(lines);
  }
  stamp_ = file.stamp();
  if (file_time && clock_ != before && bytes_read_ == whole.size()) timed_lines_.insert(clock_);
  return clock_ != before;
}

void JitSymbols::drop_least_used() {
  std::vector<std::uint64_t> uses;
  uses.reserve(code_.size());
  for (const auto& [start, code] : code_) uses.push_back(code.used);
  // An eighth of the names is dropped at a time, so that the cost of finding them is spread over
  // many lines.
  const auto newest_dropped = uses.begin() + std::ssize(uses) / 8;
  std::ranges::nth_element(uses, newest_dropped);
  std::erase_if(code_, [&](const auto& entry) {
    if (entry.second.used > *newest_dropped) return false;
    bytes_held_ -= bytes_of(entry.second);
    return true;
  });
  has_dropped_names_ = true;
}

void JitSymbols::add_line(std::string_view line, std::optional<Timestamp> file_time) {
  const std::optional<std::uint64_t> start = take_hex(line);
  const std::optional<std::uint64_t> size = take_hex(line);
  if (!start || !size || *start + *size <= *start) return;
  if (line.ends_with('\r')) line.remove_suffix(1);
  auto replaced = code_.lower_bound(*start);
  if (replaced != code_.begin() && std::prev(replaced)->second.end > *start) --replaced;
  ++clock_;
  while (replaced != code_.end() && replaced->first < *start + *size) {
    Code& old = replaced->second;
    bytes_held_ -= bytes_of(old);
    if (old.name != line)
      replaced_.add(replaced->first, {old.end, std::move(old.name), old.line, clock_, file_time});
    replaced = code_.erase(replaced);
  }
  const auto added =
      code_.emplace_hint(replaced, *start, Code{*start + *size, std::string(line), clock_, clock_});
  bytes_held_ += bytes_of(added->second);
}

void JitSymbols::note_sample(ProcessAddress address) {
  const std::vector<const ReplacedCode::Entry*> earlier = replaced_.at(raw(address));
  std::uint64_t first_line = earlier.empty() ? 0 : earlier.front()->line;
  if (!name_at(address).empty()) {
    Code& code = std::prev(code_.upper_bound(raw(address)))->second;
    code.used = clock_;
    if (earlier.empty()) first_line = code.line;
  }
  latest_line_sampled_ = std::max(latest_line_sampled_, first_line);
}

std::vector<std::string_view> JitSymbols::possible_names(ProcessAddress address) const {
  std::vector<std::string_view> names;
  for (const ReplacedCode::Entry* entry : replaced_.at(raw(address))) {
    names.push_back(entry->name);
    // The entry is still here, so the time of that line has not come.
    if (timed_lines_.contains(entry->next_line)) return names;
  }
  if (const std::string_view latest = name_at(address); !latest.empty()) names.push_back(latest);
  return names;
}

std::string_view JitSymbols::name_at(ProcessAddress address) const {
  const auto after = code_.upper_bound(raw(address));
  if (after == code_.begin() || raw(address) >= std::prev(after)->second.end) return {};
  return std::prev(after)->second.name;
}

}  // namespace stackwire::native
