#include "profile/formats/perf/script_entries.h"

#include "profile/base/scanning.h"

namespace stackwire::perf {
namespace {

/// Matches empty lines, comments, and records without a thread, such as those of
/// `--show-round-events`.
bool is_between_entries(std::string_view line) {
  return without_blanks(line).empty() || line == "#" || line.starts_with("# ") ||
         line.starts_with("PERF_RECORD_");
}

bool is_indented(std::string_view line) { return line.starts_with('\t') || line.starts_with(' '); }

/// Whether a line is certainly a frame. An address alone is not enough, since it could be any
/// number.
bool is_surely_frame(std::string_view line) {
  const std::optional<ScriptFrame> frame = parse_script_frame(line);
  return frame && (line.starts_with('\t') || !frame->file.empty());
}

}  // namespace

std::optional<std::uint64_t> ScriptEntry::deferred_cookie() const {
  std::string_view text = header.rest;
  if (!take_prefix(text, "DEFERRED CALLCHAIN [cookie: ")) return std::nullopt;
  return parse_number<std::uint64_t>(take_until(text, ']'), 16);
}

ScriptEntries::ScriptEntries(std::string_view text) : rest_(text) {
  for (std::string_view after = rest_; !after.empty() && is_between_entries(take_line(after));)
    rest_ = after;
  preamble_ = text.substr(0, text.size() - rest_.size());
  constexpr std::size_t kBytesLookedAt = 64 << 10;
  layout_ = layout_of(rest_.substr(0, kBytesLookedAt));
}

ScriptEntries::Layout ScriptEntries::layout_of(std::string_view text) {
  // If standard error was saved too, perf's warnings come before the first sample.
  constexpr int kMaxWarningLines = 20;
  std::string_view later = text;
  for (int i = 0; i <= kMaxWarningLines; ++i) {
    const std::optional<ScriptHeader> header = parse_timed_header(take_line(later));
    if (header && (i == 0 || (header->tid && header->period && !header->event.empty())))
      return Layout::timed;
  }
  const std::string_view first = take_line(text);
  const std::string_view second = take_line(text);
  // A folded stack can start as an address does. It is not indented, and ends in its count.
  const bool is_frame =
      is_surely_frame(second) && (is_indented(second) || without_blanks(second).ends_with(')'));
  if (is_frame && (second.starts_with('\t') || !parse_untimed_sample(first)))
    return Layout::untimed_chains;
  const std::optional<ScriptHeader> sample = parse_untimed_sample(first);
  const bool has_symbol =
      sample && !parse_script_frame(sample->rest).value_or(ScriptFrame{}).symbol.empty();
  return has_symbol ? Layout::untimed_lines : Layout::unknown;
}

std::optional<ScriptHeader> ScriptEntries::header_of(std::string_view line) const {
  if (layout_ == Layout::timed) return parse_timed_header(line);
  if (layout_ == Layout::untimed_lines) return parse_untimed_sample(line);
  return parse_untimed_header(line);
}

bool ScriptEntries::continues_entry(std::string_view line) const {
  if (is_between_entries(line)) return false;
  if (layout_ == Layout::untimed_chains) return is_indented(line) || is_surely_frame(line);
  // Old versions of simpleperf do not indent an address that fills its 16 columns.
  return !header_of(line) && (is_indented(line) || parse_script_frame(line));
}

std::optional<ScriptEntry> ScriptEntries::next() {
  std::optional<ScriptHeader> header;
  while (!header) {
    if (rest_.empty()) return std::nullopt;
    if (layout_ == Layout::untimed_chains && rest_.starts_with('\t')) {
      std::string_view after = rest_;
      if (parse_script_frame(take_line(after))) break;  // With -F ip,sym, a chain has no header.
    }
    const std::string_view line = take_line(rest_);
    if (is_between_entries(line)) continue;
    header = header_of(line);
    if (!header && !is_indented(line) && !rest_.empty() && unrecognised_lines_++ == 0)
      first_unrecognised_line_ = line.data();
  }
  const std::string_view start = rest_;
  for (std::string_view after = rest_; !after.empty() && continues_entry(take_line(after));)
    rest_ = after;
  return ScriptEntry{header.value_or(ScriptHeader{}), start.substr(0, start.size() - rest_.size()),
                     rest_.find_first_of("\r\n") == std::string_view::npos};
}

}  // namespace stackwire::perf
