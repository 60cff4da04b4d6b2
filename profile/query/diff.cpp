#include "profile/query/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "profile/base/text.h"
#include "profile/model/copy.h"
#include "profile/query/wording.h"

namespace stackwire {
namespace {

/// Decides which frames of two profiles are the same function.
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
        const auto [entry, added] = shown_.try_emplace(key_of(function), function);
        if (entry->second.url.empty() && !function.url.empty()) entry->second = function;
        entry->second.script_id = 0;
      }
    }
  }

  /// The profile with one frame for each function, so that a sample that has two of its namesakes
  /// still counts once.
  Profile unified(const Profile& profile) const {
    ProfileBuilder builder;
    copy_into(builder, profile,
              {.processes_apart = true, .rewrite = [this](const Function& function) {
                 return shown_.at(key_of(function));
               }});
    return std::move(builder).finish();
  }

  using Key = std::tuple<std::string_view, std::string_view, std::int32_t>;

  /// Only its line tells one function with no name from another.
  Key key_of(const Function& function) const {
    const auto& [name, files] = *files_.find(name_of(function));
    if (!files.tell_apart) return {name, "", 0};
    const auto& known = files.after.contains(file_of(function)) ? files.after : files.before;
    return {name, *known.find(file_of(function)), name.empty() ? function.line : 0};
  }

 private:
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
  std::map<Key, Function> shown_;
};

}  // namespace

double Diff::share(const Change& change) const {
  if (change.growth() == Duration{}) return 0;
  return std::chrono::duration<double>(change.growth()) / busy.before;
}

Diff make_diff(const Profile& before, const Profile& after) {
  const FunctionMatcher matcher(before, after);
  Diff diff;
  std::map<FunctionMatcher::Key, Diff::Row> rows;
  for (const auto& [profile, side] :
       {std::pair(&before, &Diff::Change::before), {&after, &Diff::Change::after}}) {
    const Report report = make_report(matcher.unified(*profile));
    diff.busy.*side = report.busy;
    for (const auto& [function, self, total] : report.functions) {
      Diff::Row& row = rows[matcher.key_of(function)];
      row.function = function;
      row.self.*side = self.time;
      row.total.*side = total.time;
    }
  }
  for (auto& [key, row] : rows) diff.functions.push_back(std::move(row));
  std::ranges::stable_sort(diff.functions, std::greater(), [](const Diff::Row& row) {
    return std::tuple(abs(row.self.growth()), row.self.growth(), abs(row.total.growth()),
                      row.self.after);
  });
  return diff;
}

std::pair<Profile, Profile> match_functions(const Profile& before, const Profile& after) {
  const FunctionMatcher matcher(before, after);
  return {matcher.unified(before), matcher.unified(after)};
}

std::optional<std::string> find_regression(const Diff& diff, double limit) {
  const auto grew = [&](std::string_view what, const Diff::Change& change) {
    return fmt::format(
        "{} grew by {}, which is {:.1f}% of the busy time before, and the limit is {:g}%", what,
        milliseconds_text(change.growth()), 100 * diff.share(change), 100 * limit);
  };
  for (const Diff::Row& row : diff.functions) {
    if (diff.share(row.self) > limit)
      return grew("the self time of " + function_text(row.function), row.self);
  }
  if (diff.share(diff.busy) > limit) return grew("the busy time", diff.busy);
  return std::nullopt;
}

}  // namespace stackwire
