
#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cctype>
#include <cmath>
#include <utility>

#include "profile/base/budget.h"
#include "profile/formats/folded/folded.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/to_samples/end_to_end.h"
#include "profile/formats/to_samples/headings.h"
#include "profile/native/symbols/v8_names.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kTwoCounts{
    "two_counts",
    "Each line has two counts, as in the output of difffolded.pl. Only the second count is shown."};
constexpr DiagnosticKind kLastLineCutShort{
    "last_line_cut_short", "The file was cut short: it ends in the middle of a line."};
constexpr DiagnosticKind kLineWithoutCount{
    "line_without_count", "Lines that do not end in a count were skipped. The first is line {}."};

bool is_folded_comment(std::string_view line) {
  return line.empty() || line == "#" || line.starts_with("# ");
}

/// Removes the count from the end of a line. Names may have spaces too, and py-spy writes a count
/// with no name before it.
std::optional<double> take_folded_count(std::string_view& line) {
  const std::size_t start = line.find_last_of(" \t") + 1;
  const std::optional<double> count = parse_number<double>(line.substr(start));
  if (!count || !std::isfinite(*count) || *count < 0) return std::nullopt;
  line = without_blanks(line.substr(0, start));
  return count;
}

/// Calls `visit(stack, count)` for each line that is not a comment, until it returns false. `count`
/// is `nullopt` for a line that does not end in a number.
void for_each_folded_line(std::string_view text, const auto& visit) {
  while (!text.empty()) {
    budget::spend();
    std::string_view line = without_blanks(take_line(text));
    if (is_folded_comment(line)) continue;
    const std::optional<double> count = take_folded_count(line);
    if (!visit(line, count)) return;
  }
}

/// difffolded.pl writes the counts before and after a change. A name may end in a number too, so
/// this is taken to be its output only if every line has two.
bool has_two_counts(std::string_view text) {
  bool all = true;
  for_each_folded_line(text, [&](std::string_view stack, std::optional<double> count) {
    return all = !count || take_folded_count(stack).has_value();
  });
  return all;
}

/// Whether a line's text is a stack or a function's name, and so not just some words.
bool looks_like_code(std::string_view stack) {
  const auto joins_names = [](unsigned char left, unsigned char right) {
    const bool is_joint = std::string_view(";_:./`!$").find(left) != std::string_view::npos;
    return (is_joint && right != ' ' && std::isdigit(right) == 0) ||
           (std::islower(left) != 0 && (std::isupper(right) != 0 || std::isdigit(right) != 0)) ||
           (left != ' ' && right == '(');
  };
  return stack.size() == 1 || stack == "main" || stack.starts_with('[') ||
         std::ranges::adjacent_find(stack, joins_names) != stack.end();
}

/// What the suffix of a frame says. async-profiler and stackcollapse-perf.pl write them.
enum class FrameMark : std::uint8_t { none, kernel, managed, inlined };

FrameMark take_frame_mark(std::string_view& text) {
  if (!text.ends_with(']')) return FrameMark::none;
  if (take_suffix(text, "_[k]")) return FrameMark::kernel;
  if (take_suffix(text, "_[i]")) return FrameMark::inlined;
  // These suffixes mean JIT-compiled, interpreted, and compiled by HotSpot's C1.
  const bool managed =
      take_suffix(text, "_[j]") || take_suffix(text, "_[0]") || take_suffix(text, "_[1]");
  return managed ? FrameMark::managed : FrameMark::none;
}

/// Parses a frame, and sets `line` to the executing line if py-spy or rbspy wrote one.
FunctionView parse_folded_frame(std::string_view text, std::uint32_t& line) {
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

class FoldedReader {
 public:
  FoldedReader(Input& input, ProfileBuilder& builder) : input_(input), builder_(builder) {}

  void read() {
    const bool two_counts = has_two_counts(input_.data());
    if (input_.data().find("_[i]") != std::string_view::npos) note_marks();
    for_each_folded_line(input_.data(), [&](std::string_view stack, std::optional<double> count) {
      input_.reached(stack.data());
      if (two_counts && count) take_folded_count(stack);
      if (count) {
        add_row(stack, *count);
      } else {
        leave_out(stack);
      }
      return true;
    });
    if (two_counts) {
      builder_.warn(kTwoCounts());
    }
    lay_out();
  }

 private:
  template <class T>
  using ByText = boost::unordered_flat_map<std::string_view, T, std::hash<std::string_view>>;

  struct Row {
    ThreadIndex thread{};
    StackId stack = StackId::idle;
    double count = 0;
  };

  /// `_[i]` marks inlined Java in async-profiler's output, and inlined native code in perf's. An
  /// inlined frame must get the kind of the function's other frames, which may come later, so this
  /// pass collects their suffixes first.
  void note_marks() {
    for_each_folded_line(input_.data(), [&](std::string_view stack, std::optional<double>) {
      while (!stack.empty()) {
        budget::spend();
        std::string_view name = take_until(stack, ';');
        const FrameMark mark = take_frame_mark(name);
        if (mark != FrameMark::inlined) marks_.try_emplace(name, mark);
        if (mark == FrameMark::managed) usual_mark_ = mark;
      }
      return true;
    });
  }

  LocationId make_location(std::string_view text) {
    FrameMark mark = take_frame_mark(text);
    if (const auto function = native::parse_v8_name(text)) {
      return builder_.location({builder_.function(view(*function))});
    }
    if (mark == FrameMark::inlined) {
      const auto known = marks_.find(text);
      mark = known == marks_.end() ? usual_mark_ : known->second;
    }
    std::uint32_t line = 0;
    FunctionView function = parse_folded_frame(text, line);
    if (mark == FrameMark::kernel) function.kind = FunctionKind::kernel;
    if (mark == FrameMark::managed) function.kind = FunctionKind::script;
    return builder_.location({builder_.function(function), line});
  }

  void add_row(std::string_view frames, double count) {
    ThreadIdentity identity;
    StackId stack = StackId::idle;
    bool is_idle = false;
    while (!frames.empty()) {
      const std::string_view text = take_until(frames, ';');
      const bool is_outermost = stack == StackId::idle;
      if (is_outermost && text == "(idle)") {
        is_idle = true;
      } else if (!read_java_thread(text, identity) &&
                 !(is_outermost && read_heading(text, identity))) {
        const auto [entry, added] = locations_.try_emplace(text);
        if (added) entry->second = make_location(text);
        stack = builder_.stack(stack, entry->second);
      }
    }
    if (stack == StackId::idle && !is_idle)
      stack = builder_.stack(stack, builder_.function(kNoStackFunction));
    rows_.push_back({identified_thread(builder_, {}, identity, Pacing::stated), stack, count});
  }

  void leave_out(std::string_view line) {
    const std::string_view text = input_.data();
    const bool has_no_end = without_blanks(std::string_view(line.end(), text.end())).empty();
    if (has_no_end) {
      builder_.lose(loss::kInputCutShort);
      builder_.warn(kLastLineCutShort());
      return;
    }
    builder_.lose(loss::kBadRecord);
    if (std::exchange(has_left_out_, true)) return;
    std::size_t number = 1;
    for (std::string_view before(text.begin(), line.begin());
         before.find_first_of("\r\n") != std::string_view::npos; take_line(before))
      ++number;
    builder_.warn(kLineWithoutCount(number));
  }

  void lay_out() {
    double total = 0;
    for (const Row& row : rows_) total += row.count;
    EndToEnd layout(builder_);
    const Duration each = layout.length_of_each("samples", total);
    for (const auto& [thread, stack, count] : rows_) {
      if (count > 0) layout.add(thread, {.count = whole_count(count)}, scaled(count, each), stack);
    }
  }

  Input& input_;
  ProfileBuilder& builder_;
  ByText<LocationId> locations_;
  ByText<FrameMark> marks_;
  /// The suffix that is assumed for a function that only appears inlined.
  FrameMark usual_mark_ = FrameMark::none;
  std::vector<Row> rows_;
  bool has_left_out_ = false;
};

}  // namespace

bool has_counted_lines(Input& input) {
  constexpr int kLinesLookedAt = 20;
  int good = 0;
  int bad = 0;
  bool is_text = true;
  for_each_folded_line(input.data(), [&](std::string_view stack, std::optional<double> count) {
    is_text = stack.find('\0') == std::string_view::npos;
    ++(count ? good : bad);
    return is_text && good + bad < kLinesLookedAt;
  });
  return is_text && good > 0 && good >= bad;
}

bool is_folded(Input& input) {
  if (!has_counted_lines(input)) return false;
  std::string_view name = input.name();
  take_suffix(name, ".gz");
  if (name.ends_with(".folded") || name.ends_with(".collapsed")) return true;
  constexpr int kLinesLookedAt = 100;
  int lines = 0;
  int like_code = 0;
  for_each_folded_line(input.data(), [&](std::string_view stack, std::optional<double> count) {
    if (count && looks_like_code(stack)) ++like_code;
    return ++lines < kLinesLookedAt;
  });
  // A flat profile has plain names such as `parse` among the others.
  return like_code * 3 >= lines;
}

void read_folded(Input& input, ProfileBuilder& builder) {
  builder.set_usual_time(kWallMetric);
  FoldedReader(input, builder).read();
}

}  // namespace stackwire
