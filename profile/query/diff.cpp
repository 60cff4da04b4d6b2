#include "profile/query/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include <map>
#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/query/spelling.h"

namespace stackwire {
namespace {

/// Decides which functions of two profiles are the same function.
class FunctionMatcher {
 public:
  FunctionMatcher(const Profile& before, const Profile& after) {
    for (const Function& function : before.functions)
      files_[name_of(function)].before.insert(file_of(function));
    for (const Function& function : after.functions)
      files_[name_of(function)].after.insert(file_of(function));
    for (auto& [name, files] : files_) {
      const auto in_both = [&after = files.after](std::string_view file) {
        return !file.empty() && after.contains(file);
      };
      files.tell_apart =
          files.before.empty() || files.after.empty() || std::ranges::any_of(files.before, in_both);
    }
    // A function is shown as it is now, and with a place if either profile has one.
    for (const Profile* profile : {&after, &before}) {
      for (const Function& function : profile->functions) {
        const auto [entry, added] = row_of_key_.try_emplace(key_of(function), rows_.size());
        if (added) rows_.push_back(function);
        Function& shown = rows_[entry->second];
        if (shown.url.empty() && !function.url.empty()) shown = function;
        shown.script_id = 0;
      }
    }
  }

  [[nodiscard]] FunctionRows rows_of(const Profile& profile) const {
    FunctionRows table{.rows = rows_};
    for (const Function& function : profile.functions)
      table.row_of.push_back(row_of_key_.at(key_of(function)));
    return table;
  }

 private:
  using Key = std::tuple<std::string_view, std::string_view, std::int32_t>;

  /// Only its line tells one function with no name from another.
  [[nodiscard]] Key key_of(const Function& function) const {
    const auto& [name, files] = *files_.find(name_of(function));
    if (!files.tell_apart) return {name, "", 0};
    const auto& known = files.after.contains(file_of(function)) ? files.after : files.before;
    return {name, *known.find(file_of(function)), name.empty() ? function.line : 0};
  }

  struct Files {
    std::set<std::string_view> before, after;
    bool tell_apart = false;
  };

  static std::string_view name_of(const Function& function) {
    return function.name == kAnonymousName ? std::string_view() : function.name;
  }
  static std::string_view file_of(const Function& function) {
    return file_name(function.url.empty() ? function.library : function.url);
  }

  std::map<std::string_view, Files> files_;
  std::map<Key, std::uint32_t> row_of_key_;
  std::vector<Function> rows_;
};

}  // namespace

double Diff::share(const Change& change) const {
  if (change.growth() == 0) return 0;
  return static_cast<double>(change.growth()) / static_cast<double>(total.before);
}

MatchedFunctions match_functions(const Selection& before, const Selection& after) {
  if (before.metric().unit != after.metric().unit) {
    throw Error(fmt::format("cannot compare {} in {} with {} in {}", before.metric().name,
                            to_string(before.metric().unit), after.metric().name,
                            to_string(after.metric().unit)));
  }
  const FunctionMatcher matcher(before.profile(), after.profile());
  return {matcher.rows_of(before.profile()), matcher.rows_of(after.profile())};
}

Diff make_diff(const Selection& before, const Selection& after) {
  MatchedFunctions matched = match_functions(before, after);
  const auto earlier = row_costs(before.profile(), stack_costs(before), matched.before);
  const auto later = row_costs(after.profile(), stack_costs(after), matched.after);
  Diff diff{.metric = after.metric()};
  if (before.metric().name != after.metric().name) {
    diff.warnings.push_back(fmt::format("This compares two different metrics: {} before, {} after.",
                                        before.metric().name, after.metric().name));
  }
  for (std::size_t i = 0; i < later.size(); ++i) {
    if (earlier[i].total.is_zero() && later[i].total.is_zero()) continue;
    diff.functions.push_back({std::move(matched.after.rows[i]),
                              {earlier[i].self.amount, later[i].self.amount},
                              {earlier[i].total.amount, later[i].total.amount}});
    diff.total.before += earlier[i].self.amount;
    diff.total.after += later[i].self.amount;
  }
  std::ranges::stable_sort(diff.functions, {}, [](const Diff::Row& row) {
    return std::tuple(-std::abs(row.self.growth()), -row.self.growth(),
                      -std::abs(row.total.growth()), -row.self.after,
                      std::tie(row.function.name, row.function.url));
  });
  return diff;
}

std::optional<std::string> find_regression(const Diff& diff, double limit) {
  const std::string noun = diff.metric.is_time() ? "time" : "amount";
  const std::string whole = fmt::format("the {} {}", total_word(diff.metric), noun);
  const auto grew = [&](std::string_view what, const Diff::Change& change) {
    return fmt::format("{} grew by {}, which is {:.1f}% of {} before, and the limit is {:g}%", what,
                       amount_text(change.growth(), diff.metric.unit), 100 * diff.share(change),
                       whole, 100 * limit);
  };
  for (const Diff::Row& row : diff.functions) {
    if (diff.share(row.self) > limit) {
      return grew(fmt::format("the self {} of {}", noun, function_text(row.function)), row.self);
    }
  }
  if (diff.share(diff.total) > limit) return grew(whole, diff.total);
  return std::nullopt;
}

}  // namespace stackwire
