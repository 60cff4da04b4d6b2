#include "profile/formats/perf/script_lines.h"

#include <algorithm>
#include "profile/base/scanning.h"

namespace stackwire::perf {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find_first_of(kBlanks));
}
std::string_view last_word(std::string_view text) {
  return text.substr(text.find_last_of(kBlanks) + 1);
}
void drop_first_word(std::string_view& text) {
  text = without_blanks(text.substr(first_word(text).size()));
}
void drop_last_word(std::string_view& text) {
  text = without_blanks(text.substr(0, text.size() - last_word(text).size()));
}

/// Parses "SECONDS.FRACTION:" with 6 or 9 decimals, which is too precise to be part of a thread's
/// name.
std::optional<Timestamp> time_at_start(std::string_view text) {
  const std::string_view word = first_word(text);
  const std::size_t dot = word.find('.');
  if (dot == kNowhere || !word.ends_with(':')) return std::nullopt;
  const std::string_view digits = word.substr(dot + 1, word.size() - dot - 2);
  const auto seconds = parse_number<std::uint32_t>(word.substr(0, dot));
  const auto fraction = parse_number<std::uint32_t>(digits);
  // Old versions of simpleperf's report_sample.py leave out the leading zeros of the microseconds.
  // The tab after the time identifies them.
  const bool is_unpadded = digits.size() < 6 && text.substr(word.size()).starts_with('\t');
  if (!seconds || !fraction || (digits.size() != 6 && digits.size() != 9 && !is_unpadded))
    return std::nullopt;
  return Timestamp(std::chrono::seconds(*seconds) +
                   Duration(*fraction) * (digits.size() == 9 ? 1 : 1000));
}

std::optional<std::uint32_t> cpu_of_word(std::string_view word) {
  if (!take_prefix(word, "[") || !take_suffix(word, "]")) return std::nullopt;
  // simpleperf prints -1 where the CPU was not recorded.
  const auto cpu = parse_number<std::int32_t>(word);
  return cpu ? std::optional<std::uint32_t>(std::max(*cpu, 0)) : std::nullopt;
}

bool is_ids_or_cpu(std::string_view word) {
  return cpu_of_word(word) || parse_number<std::int32_t>(word.substr(word.find('/') + 1));
}

/// Removes the letters of `-F +misc`, such as U for user code, if they follow an id or the CPU.
void drop_misc(std::string_view& text) {
  std::string_view before = text;
  drop_last_word(before);
  if (last_word(text).find_first_not_of("KUHGgMESp") == kNowhere &&
      is_ids_or_cpu(last_word(before)))
    text = before;
}

/// Removes the "2026-01-31 23:59:59.000001" of `-F +tod`.
void drop_time_of_day(std::string_view& text) {
  std::string_view before = text;
  drop_last_word(before);
  if (std::ranges::count(last_word(text), ':') != 2 ||
      std::ranges::count(last_word(before), '-') != 2)
    return;
  drop_last_word(before);
  text = before;
}

void parse_thread(std::string_view text, ScriptHeader& header) {
  drop_time_of_day(text);
  drop_misc(text);
  header.cpu = cpu_of_word(last_word(text));
  if (header.cpu) drop_last_word(text);
  const std::string_view ids = last_word(text);
  const std::size_t slash = ids.find('/');
  const auto pid =
      slash == kNowhere ? std::nullopt : parse_number<std::int32_t>(ids.substr(0, slash));
  // A name such as "ksoftirqd/1" is not a pid/tid pair.
  if (slash == kNowhere || pid) header.tid = parse_number<std::int32_t>(ids.substr(slash + 1));
  if (header.tid) {
    header.pid = pid;
    drop_last_word(text);
  }
  header.thread_name = text;
}

/// Where the address of a sample's one frame starts, or `kNowhere`. perf prints it after a space in
/// 16 columns, which tells it from an id or a period. `-F +addr` puts another such number before
/// it.
std::size_t find_address(std::string_view line) {
  constexpr std::size_t kColumns = 17;
  std::size_t found = kNowhere;
  for (std::size_t field = 0, start = 0;
       (start = line.find_first_not_of(' ', field)) != kNowhere;) {
    const std::size_t end = std::min(line.find(' ', start), line.size());
    if (end - field >= kColumns && parse_number<std::uint64_t>(line.substr(start, end - start), 16))
      found = start;
    field = end;
  }
  return found;
}

void parse_event(std::string_view text, ScriptHeader& header) {
  std::string_view after = text;
  const auto period = parse_number<std::uint64_t>(first_word(text));
  if (period) drop_first_word(after);
  const std::string_view event = first_word(after);
  if (event.ends_with(':') && !event.starts_with("PERF_RECORD_")) {
    header.event = event.substr(0, event.size() - 1);
    drop_first_word(after);
  } else if (!after.empty() && !parse_number<std::uint64_t>(event, 16)) {
    header.rest = text;  // The number was an address that happens to have no letter.
    return;
  }
  header.period = period;
  header.rest = after;
}

/// Removes " (FILE)" and what follows it, and returns the file.
std::string_view take_file(std::string_view& text) {
  // A path or a name in brackets starts unlike a parameter list, and may itself hold parentheses.
  std::size_t open = std::min(text.find(" (/"), text.rfind(" (["));
  if (open == kNowhere && text.ends_with(')')) open = text.rfind(" (");
  const std::size_t close = text.rfind(')');
  if (open == kNowhere || close == kNowhere || close < open) return {};
  const std::string_view file = text.substr(open + 2, close - open - 2);
  // The parentheses of a C++ name, such as "f(void (*)(int))", would close before they open.
  if (file.find(')') < file.find('(')) return {};
  text = text.substr(0, open);
  return file;
}

}  // namespace

std::optional<ScriptHeader> parse_timed_header(std::string_view line) {
  if (line.starts_with('\t')) return std::nullopt;
  const std::string_view text = without_blanks(line);
  for (std::string_view rest = text; !rest.empty(); drop_first_word(rest)) {
    ScriptHeader header{.time = time_at_start(rest)};
    if (!header.time) continue;
    parse_thread(without_blanks(text.substr(0, text.size() - rest.size())), header);
    drop_first_word(rest);
    parse_event(rest, header);
    return header;
  }
  return std::nullopt;
}

ScriptHeader parse_untimed_header(std::string_view line) {
  ScriptHeader header;
  std::string_view text = without_blanks(line);
  std::string_view previous;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before = text.substr(0, text.size() - rest.size());
    const std::string_view word = first_word(rest);
    if (word.starts_with("PERF_RECORD_")) {
      header.rest = rest;
      text = without_blanks(before);
      break;
    }
    drop_first_word(rest);
    // The fields of a tracepoint can follow its name. A thread's name can have a colon too.
    if (word.ends_with(':') && (rest.empty() || is_ids_or_cpu(previous))) {
      header.event = word.substr(0, word.size() - 1);
      text = without_blanks(before);
      break;
    }
    previous = word;
  }
  // A number is a period, and not a thread id, if an id precedes it or it is padded to ten columns.
  constexpr std::size_t kPeriodColumns = 10;
  std::string_view before = text;
  drop_last_word(before);
  const bool is_wide = !before.empty() && text.size() - before.size() > kPeriodColumns;
  drop_misc(before);
  if (is_wide || is_ids_or_cpu(last_word(before)))
    header.period = parse_number<std::uint64_t>(last_word(text));
  parse_thread(header.period ? before : text, header);
  return header;
}

std::optional<ScriptHeader> parse_untimed_sample(std::string_view line) {
  const std::size_t address = find_address(line);
  if (address == kNowhere) return std::nullopt;
  ScriptHeader header = parse_untimed_header(line.substr(0, address));
  if (header.rest.empty()) header.rest = line.substr(address);
  return header;
}

std::optional<ScriptFrame> parse_script_frame(std::string_view line) {
  std::string_view text = without_blanks(line);
  const auto address = parse_number<std::uint64_t>(first_word(text), 16);
  if (!address) return std::nullopt;
  text.remove_prefix(first_word(text).size());
  ScriptFrame frame{.address = *address, .inlined = take_suffix(text, " (inlined)")};
  frame.file = take_file(text);
  const std::size_t plus = text.rfind("+0x");
  const bool has_offset =
      plus != kNowhere && parse_number<std::uint64_t>(first_word(text.substr(plus + 3)), 16);
  frame.symbol = without_blanks(has_offset ? text.substr(0, plus) : text);
  return frame;
}

std::optional<ScriptFrame> parse_frame_in_header(std::string_view rest) {
  const std::size_t address = find_address(rest);
  return parse_script_frame(address == kNowhere ? rest : rest.substr(address));
}

}  // namespace stackwire::perf
