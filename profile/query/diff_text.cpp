#include <fmt/core.h>

#include <algorithm>

#include "profile/base/json_text.h"
#include "profile/query/diff.h"
#include "profile/query/wording.h"

namespace stackwire {
namespace {

std::string change_json(std::string_view name, const Diff::Change& change) {
  const std::int64_t before = to_microseconds(change.before);
  const std::int64_t after = to_microseconds(change.after);
  return fmt::format(R"("{0}_before_us":{1},"{0}_after_us":{2},"{0}_change_us":{3})", name, before,
                     after, after - before);
}

std::string growth_text(const Diff::Change& change) {
  return (change.growth() > Duration{} ? "+" : "") + milliseconds_text(change.growth());
}

std::string relative_text(const Diff::Change& change) {
  if (change.growth() == Duration{}) return "";
  if (change.before == Duration{}) return "new";
  if (change.after == Duration{}) return "gone";
  return fmt::format("{:+.1f}%",
                     100 * (std::chrono::duration<double>(change.growth()) / change.before));
}

}  // namespace

std::string diff_json(const Diff& diff, std::size_t top) {
  JsonList functions;
  for (std::size_t i = 0; i < std::min(top, diff.functions.size()); ++i) {
    const auto& [function, self, total] = diff.functions[i];
    functions.add(fmt::format("\n  {{{},{},{}}}", function_json_fields(function),
                              change_json("self", self), change_json("total", total)));
  }
  return fmt::format("{{{},\n \"functions\":[{}]}}\n", change_json("busy", diff.busy),
                     functions.text());
}

std::string diff_table(const Diff& diff, std::size_t top) {
  constexpr std::string_view kRow = "{:>12} {:>8} {:>12} {:>12} {:>8} {:>12}  {}\n";
  std::string text = fmt::format("busy: {} before, {} after", milliseconds_text(diff.busy.before),
                                 milliseconds_text(diff.busy.after));
  if (diff.busy.growth() != Duration{}) text += fmt::format(" ({})", relative_text(diff.busy));
  const auto changed =
      static_cast<std::size_t>(std::ranges::count_if(diff.functions, [](const Diff::Row& row) {
        return row.self.growth() != Duration{} || row.total.growth() != Duration{};
      }));
  if (changed == 0) return text + "\nNo function changed.\n";
  text += "\n\n" + fmt::format(kRow, "self change", "", "self after", "total change", "",
                               "total after", "function");
  for (std::size_t i = 0; i < std::min(top, changed); ++i) {
    const auto& [function, self, total] = diff.functions[i];
    text += fmt::format(kRow, growth_text(self), relative_text(self), milliseconds_text(self.after),
                        growth_text(total), relative_text(total), milliseconds_text(total.after),
                        function_text(function));
  }
  if (top < changed) text += fmt::format("{} more functions are left out.\n", changed - top);
  return text;
}

}  // namespace stackwire
