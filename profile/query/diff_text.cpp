#include <fmt/core.h>

#include <algorithm>

#include "profile/base/json_text.h"
#include "profile/query/diff.h"
#include "profile/query/spelling.h"

namespace stackwire {
namespace {

std::string change_json(std::string_view name, const Diff::Change& change, Unit unit) {
  const std::int64_t before = microseconds_of(change.before, unit);
  const std::int64_t after = microseconds_of(change.after, unit);
  return fmt::format(R"("{0}_before_us":{1},"{0}_after_us":{2},"{0}_change_us":{3},)"
                     R"("{0}_before":{4},"{0}_after":{5},"{0}_change":{6})",
                     name, before, after, after - before, change.before, change.after,
                     change.growth());
}

std::string growth_text(const Diff::Change& change, Unit unit) {
  return (change.growth() > 0 ? "+" : "") + amount_text(change.growth(), unit);
}

std::string relative_text(const Diff::Change& change) {
  if (change.growth() == 0) return "";
  if (change.before == 0) return "new";
  if (change.after == 0) return "gone";
  return fmt::format(
      "{:+.1f}%", 100 * static_cast<double>(change.growth()) / static_cast<double>(change.before));
}

}  // namespace

std::string diff_json(const Diff& diff, std::size_t top) {
  const Unit unit = diff.metric.unit;
  JsonList functions;
  for (std::size_t i = 0; i < std::min(top, diff.functions.size()); ++i) {
    const auto& [function, self, total] = diff.functions[i];
    functions.add(fmt::format("\n  {{{},{},{}}}", function_json_fields(function),
                              change_json("self", self, unit), change_json("total", total, unit)));
  }
  JsonList warnings;
  for (const std::string& warning : diff.warnings) warnings.add(json_string(warning));
  return fmt::format("{{{},\n \"metric\":{},\n \"functions\":[{}],\n \"warnings\":[{}]}}\n",
                     change_json("busy", diff.total, unit),
                     metric_json(diff.metric, diff.total.after), functions.text(), warnings.text());
}

std::string diff_table(const Diff& diff, std::size_t top) {
  constexpr std::string_view kRow = "{:>12} {:>8} {:>12} {:>12} {:>8} {:>12}  {}\n";
  const Unit unit = diff.metric.unit;
  std::string text =
      fmt::format("{}: {} before, {} after", total_word(diff.metric),
                  amount_text(diff.total.before, unit), amount_text(diff.total.after, unit));
  if (diff.total.growth() != 0) text += fmt::format(" ({})", relative_text(diff.total));
  const auto changed =
      static_cast<std::size_t>(std::ranges::count_if(diff.functions, [](const Diff::Row& row) {
        return row.self.growth() != 0 || row.total.growth() != 0;
      }));
  if (changed == 0) return text + "\nNo function changed.\n";
  text += "\n\n" + fmt::format(kRow, "self change", "", "self after", "total change", "",
                               "total after", "function");
  for (std::size_t i = 0; i < std::min(top, changed); ++i) {
    const auto& [function, self, total] = diff.functions[i];
    text +=
        fmt::format(kRow, growth_text(self, unit), relative_text(self),
                    amount_text(self.after, unit), growth_text(total, unit), relative_text(total),
                    amount_text(total.after, unit), function_text(function));
  }
  if (top < changed) text += fmt::format("{} more functions are left out.\n", changed - top);
  return text;
}

}  // namespace stackwire
