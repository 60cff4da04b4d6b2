#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "profile/formats/folded/folded.h"
#include "profile/formats/reading/end_to_end.h"
#include "profile/formats/reading/parsing.h"

namespace stackwire {
namespace {

bool is_folded_comment(std::string_view line) {
  return line.empty() || line == "#" || line.starts_with("# ");
}

/// Removes the count from the end of a line. Names may have spaces too.
std::optional<double> take_folded_count(std::string_view& line) {
  const std::size_t blank = line.find_last_of(" \t");
  if (blank == std::string_view::npos) return std::nullopt;
  const std::optional<double> count = parse_number<double>(line.substr(blank + 1));
  line = without_blanks(line.substr(0, blank));
  return count && std::isfinite(*count) && *count >= 0 ? count : std::nullopt;
}

/// Also sets `line` to the executing line, which py-spy and rbspy give.
FunctionView parse_folded_frame(std::string_view text, std::uint32_t& line) {
  line = 0;
  if (take_suffix(text, "_[k]")) return {.kind = FunctionKind::kernel, .name = text};
  if (take_suffix(text, "_[j]")) return {.kind = FunctionKind::script, .name = text};
  take_suffix(text, "_[i]");  // Inlined.

  std::string_view place = text;
  const std::string_view separator = take_suffix(place, ")") ? " (" : " - ";
  const std::optional<std::int32_t> position = take_position(place);
  const std::size_t split = place.find(separator);
  if (split == std::string_view::npos || !(position || place.ends_with(".py"))) {
    return {.kind = implied_kind(text, FunctionKind::native), .name = text};
  }
  line = static_cast<std::uint32_t>(position.value_or(0));
  return {.name = place.substr(0, split), .url = place.substr(split + separator.size())};
}

struct FoldedRow {
  ThreadIndex thread{};
  Sample sample;
  double count = 0;
};

FoldedRow parse_folded_stack(std::string_view frames, ProfileBuilder& builder) {
  FoldedRow row;
  ThreadIdentity identity;
  Sample& sample = row.sample;
  while (!frames.empty()) {
    const std::string_view text = take_until(frames, ';');
    if (sample.stack == StackId::idle && (text == "(idle)" || read_heading(text, identity)))
      continue;
    std::uint32_t line = 0;
    const FunctionId function = builder.function(parse_folded_frame(text, line));
    sample.stack = builder.stack(sample.stack, function, line);
  }
  row.thread = identified_thread(builder, {}, identity, Pacing::stated);
  return row;
}

}  // namespace

bool is_folded(Input& input) {
  constexpr int kLinesLookedAt = 20;
  int good = 0;
  int bad = 0;
  for (std::string_view rest = input.data(); !rest.empty() && good + bad < kLinesLookedAt;) {
    std::string_view line = without_blanks(take_line(rest));
    if (line.find('\0') != std::string_view::npos) return false;
    if (!is_folded_comment(line)) ++(take_folded_count(line) ? good : bad);
  }
  return good > 0 && good >= bad;
}

void read_folded(Input& input, ProfileBuilder& builder) {
  std::vector<FoldedRow> rows;
  double total = 0;
  bool has_skipped = false;
  std::size_t number = 1;
  for (std::string_view rest = input.data(); !rest.empty(); ++number) {
    input.reached(&rest.front());
    std::string_view line = without_blanks(take_line(rest));
    if (is_folded_comment(line)) continue;
    if (const std::optional<double> count = take_folded_count(line)) {
      rows.push_back(parse_folded_stack(line, builder));
      rows.back().count = *count;
      total += *count;
      continue;
    }
    builder.lose(loss::kBadRecord);
    if (std::exchange(has_skipped, true)) continue;
    builder.warn(
        fmt::format("The first line left out is line {}: it does not end in a count.", number));
  }
  EndToEnd layout(builder);
  const Duration each = layout.length_of_each("samples", total);
  for (auto& [thread, sample, count] : rows) {
    sample.weight = whole_count(count);
    if (count > 0) layout.add(thread, sample, scaled(count, each), sample.stack);
  }
}

}  // namespace stackwire
