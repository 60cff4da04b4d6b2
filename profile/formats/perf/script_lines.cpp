#include "profile/formats/perf/script_lines.h"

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

/// "SECONDS.FRACTION:", in microseconds or nanoseconds. No thread's name is that exact.
std::optional<Timestamp> time_of_word(std::string_view word) {
  const std::size_t dot = word.find('.');
  if (dot == kNowhere || !word.ends_with(':')) return std::nullopt;
  const std::string_view digits = word.substr(dot + 1, word.size() - dot - 2);
  const auto seconds = parse_number<std::uint32_t>(word.substr(0, dot));
  const auto fraction = parse_number<std::uint32_t>(digits);
  if (!seconds || !fraction || (digits.size() != 6 && digits.size() != 9)) return std::nullopt;
  return Timestamp(std::chrono::seconds(*seconds) +
                   Duration(*fraction) * (digits.size() == 6 ? 1000 : 1));
}

void parse_thread(std::string_view text, ScriptHeader& header) {
  if (const std::string_view cpu = last_word(text);
      cpu.starts_with('[') && cpu.ends_with(']') &&
      parse_number<int>(cpu.substr(1, cpu.size() - 2))) {
    drop_last_word(text);
  }
  const std::string_view ids = last_word(text);
  const std::size_t slash = ids.find('/');
  if (const auto tid = parse_number<std::int32_t>(ids.substr(slash + 1))) {
    header.tid = *tid;
    if (slash != kNowhere) header.pid = parse_number<std::int32_t>(ids.substr(0, slash));
    drop_last_word(text);
  }
  header.thread_name = text;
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

std::optional<ScriptHeader> parse_untimed_header(std::string_view text) {
  ScriptHeader header{.event = last_word(text)};
  if (!header.event.ends_with(':')) return std::nullopt;
  header.event.remove_suffix(1);
  drop_last_word(text);
  std::string_view before = text;
  drop_last_word(before);
  // A period is told from a thread id only by having one before it.
  const std::string_view ids = last_word(before);
  if (ids.ends_with(']') || parse_number<int>(ids.substr(ids.find('/') + 1))) {
    header.period = parse_number<std::uint64_t>(last_word(text));
  }
  parse_thread(header.period ? before : text, header);
  return header;
}

}  // namespace

std::optional<ScriptHeader> parse_script_header(std::string_view line) {
  if (line.starts_with('\t')) return std::nullopt;
  const std::string_view text = without_blanks(line);
  for (std::string_view rest = text; !rest.empty(); drop_first_word(rest)) {
    ScriptHeader header{.time = time_of_word(first_word(rest))};
    if (!header.time) continue;
    parse_thread(without_blanks(text.substr(0, text.size() - rest.size())), header);
    drop_first_word(rest);
    parse_event(rest, header);
    return header;
  }
  return line.starts_with(' ') ? std::nullopt : parse_untimed_header(text);
}

std::optional<ScriptFrame> parse_script_frame(std::string_view line) {
  constexpr std::string_view kInlined = " (inlined)";
  std::string_view text = without_blanks(line);
  const auto address = parse_number<std::uint64_t>(first_word(text), 16);
  if (!address) return std::nullopt;
  text.remove_prefix(first_word(text).size());
  ScriptFrame frame{.address = *address, .inlined = text.ends_with(kInlined)};
  if (frame.inlined) text.remove_suffix(kInlined.size());
  // A file is a path or a name in brackets, and a parameter list starts with neither.
  const std::size_t open = std::min(text.find(" (/"), text.rfind(" (["));
  if (open != kNowhere && text.ends_with(')')) {
    frame.file = text.substr(open + 2, text.size() - open - 3);
    text = text.substr(0, open);
  }
  const std::size_t plus = text.rfind("+0x");
  const bool has_offset =
      plus != kNowhere && parse_number<std::uint64_t>(text.substr(plus + 3), 16);
  frame.symbol = without_blanks(has_offset ? text.substr(0, plus) : text);
  return frame;
}

}  // namespace stackwire::perf
