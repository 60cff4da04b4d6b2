#include "profile/query/function_matching.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include <tuple>

#include "profile/base/error.h"
#include "profile/query/code_ids.h"
#include "profile/query/position_matching.h"

namespace stackwire {
namespace {

template <class T>
using BySide = std::array<T, 2>;

/// Formats differ in whether they write a name for a function that has none.
std::string_view matched_name(const FunctionView& function) {
  return function.name == kAnonymousName ? std::string_view() : function.name;
}

std::string_view path_of(const FunctionView& function) {
  const std::string_view path = function.url.empty() ? function.library : function.url;
  // A query is mostly a hash or a time that defeats a cache.
  return path.substr(0, path.find('?'));
}

/// The last `parts` components of a path, or nothing if it has fewer.
std::optional<std::string_view> end_of_path(std::string_view path, std::size_t parts) {
  std::size_t start = path.size() + 1;
  for (; parts > 0; --parts) {
    if (start == 0) return std::nullopt;
    start = start == 1 ? 0 : path.find_last_of("/\\", start - 2) + 1;
  }
  return path.substr(start);
}

/// Numbers the files of both sides, so that corresponding files get the same number.
BySide<std::map<std::string_view, std::uint32_t>> pair_files(
    const BySide<std::vector<FunctionView>>& functions) {
  constexpr std::size_t kMostPartsCompared = 16;
  BySide<std::map<std::string_view, std::uint32_t>> numbers;
  for (const std::size_t side : {kBefore, kAfter}) {
    for (const FunctionView& function : functions[side])
      numbers[side].emplace(path_of(function), kNoKey);
  }
  std::uint32_t count = 0;
  for (std::size_t parts = kMostPartsCompared + 1; parts > 0; --parts) {
    std::map<std::string_view, BySide<std::vector<std::uint32_t*>>> alike;
    for (const std::size_t side : {kBefore, kAfter}) {
      for (auto& [path, number] : numbers[side]) {
        const auto end = parts > kMostPartsCompared ? path : end_of_path(path, parts);
        if (number == kNoKey && end) alike[*end][side].push_back(&number);
      }
    }
    for (const auto& [end, files] : alike) {
      for (std::size_t i = 0; i < std::min(files[kBefore].size(), files[kAfter].size()); ++i) {
        *files[kBefore][i] = *files[kAfter][i] = count++;
      }
    }
  }
  for (auto& side : numbers) {
    for (auto& [path, number] : side) number = number == kNoKey ? count++ : number;
  }
  return numbers;
}

class FunctionMatcher {
 public:
  void add_run(std::size_t side, const Profile& profile) {
    std::vector<std::uint32_t>& places = places_[side].emplace_back();
    for (const Function& function : profile.functions) {
      const FunctionView key = identity_of(function);

      const auto [entry, added] = known_[side].try_emplace(key, functions_[side].size());
      if (added) functions_[side].push_back(key);
      places.push_back(entry->second);
    }
  }

  MatchedFunctions match() && {
    files_ = pair_files(functions_);
    std::map<std::string_view, Places> by_name;
    for (const std::size_t side : {kBefore, kAfter}) {
      groups_[side].resize(functions_[side].size(), kNoKey);
      for (std::uint32_t place = 0; place < functions_[side].size(); ++place) {
        by_name[matched_name(functions_[side][place])][side].push_back(place);
      }
    }
    for (const auto& [name, places] : by_name) {
      for (const auto& [file, same_name] : by_file(places)) note_landmark(file, same_name);
    }
    for (const auto& [name, places] : by_name) {
      for (const auto& [file, same_name] : by_file(places)) match_in_file(file, same_name);
      match_by_name_alone(places);
    }
    MatchedFunctions matched{.row_of = std::move(places_)};
    name_rows(matched.rows);
    for (const std::size_t side : {kBefore, kAfter}) {
      for (std::vector<std::uint32_t>& run : matched.row_of[side]) {
        for (std::uint32_t& place : run) place = groups_[side][place];
      }
    }
    return matched;
  }

 private:
  using Places = BySide<std::vector<std::uint32_t>>;

  [[nodiscard]] std::map<std::uint32_t, Places> by_file(const Places& places) const {
    std::map<std::uint32_t, Places> files;
    for (const std::size_t side : {kBefore, kAfter}) {
      for (const std::uint32_t place : places[side]) {
        files[files_[side].at(path_of(functions_[side][place]))][side].push_back(place);
      }
    }
    return files;
  }

  /// A name that a file has once on each side shows how far the lines around it have moved.
  void note_landmark(std::uint32_t file, const Places& same_name) {
    if (same_name[kBefore].size() != 1 || same_name[kAfter].size() != 1) return;
    const FunctionView& before = functions_[kBefore][same_name[kBefore][0]];
    const FunctionView& after = functions_[kAfter][same_name[kAfter][0]];
    if (matched_name(before).empty() || before.line < 0 || after.line < 0) return;
    shifts_[file][before.line] = std::int64_t{after.line} - before.line;
  }

  void match_in_file(std::uint32_t file, Places same_name) {
    if (same_name[kBefore].empty() || same_name[kAfter].empty()) return;
    BySide<std::vector<SourcePosition>> positions;
    for (const std::size_t side : {kBefore, kAfter}) {
      std::ranges::sort(same_name[side], {}, [&](std::uint32_t place) {
        const FunctionView& function = functions_[side][place];
        return std::tuple(function.line, function.column, function.library, function.kind);
      });
      for (const std::uint32_t place : same_name[side]) {
        positions[side].push_back({functions_[side][place].line, functions_[side][place].column});
      }
      // A format without function lines has already merged the functions of the same name.
      if (positions[side].size() == 1 && positions[side][0].line < 0) {
        join(same_name);
        return;
      }
    }
    const bool have_a_name = !matched_name(functions_[kAfter][same_name[kAfter][0]]).empty();
    for (const auto& [before, after] :
         pair_by_position(positions[kBefore], positions[kAfter], shifts_[file], have_a_name)) {
      join({{{same_name[kBefore][before]}, {same_name[kAfter][after]}}});
    }
  }

  /// Matches a function that moved to another file, or that comes from a format without file names.
  void match_by_name_alone(Places places) {
    bool lacks_file = false;
    for (const std::size_t side : {kBefore, kAfter}) {
      std::erase_if(places[side],
                    [&](std::uint32_t place) { return groups_[side][place] != kNoKey; });
      if (places[side].empty()) return;
      lacks_file |= places[side].size() == 1 && path_of(functions_[side][places[side][0]]).empty();
    }
    const bool is_one_each = places[kBefore].size() == 1 && places[kAfter].size() == 1 &&
                             !matched_name(functions_[kAfter][places[kAfter][0]]).empty();
    if (lacks_file || is_one_each) join(places);
  }

  void join(const Places& places) {
    for (const std::size_t side : {kBefore, kAfter}) {
      for (const std::uint32_t place : places[side]) groups_[side][place] = group_count_;
    }
    ++group_count_;
  }

  void name_rows(std::vector<Function>& rows) {
    rows.resize(group_count_);
    for (const std::size_t side : {kBefore, kAfter}) {
      for (std::uint32_t place = 0; place < functions_[side].size(); ++place) {
        std::uint32_t& row = groups_[side][place];
        FunctionView function = functions_[side][place];
        if (row == kNoKey) {
          row = rows.size();
          rows.emplace_back();
          if (side == kBefore && known_[kAfter].contains(function))
            function.script_id = kOnlyInEarlierBuild;
        }
        if (rows[row].url.empty() || !function.url.empty()) rows[row] = function.as<std::string>();
      }
    }
  }

  BySide<boost::unordered_flat_map<FunctionView, std::uint32_t, FunctionHash>> known_;
  BySide<std::vector<FunctionView>> functions_;
  /// For each run, the place of each of its functions in `functions_`.
  BySide<std::vector<std::vector<std::uint32_t>>> places_;
  BySide<std::map<std::string_view, std::uint32_t>> files_;
  std::map<std::uint32_t, LineShifts> shifts_;
  /// The row of each function, once it is matched.
  BySide<std::vector<std::uint32_t>> groups_;
  std::uint32_t group_count_ = 0;
};

}  // namespace

MatchedFunctions match_functions(std::span<const Selection> before,
                                 std::span<const Selection> after) {
  const Metric& first = before.front().metric();
  FunctionMatcher matcher;
  for (const std::size_t side : {kBefore, kAfter}) {
    for (const Selection& run : side == kBefore ? before : after) {
      if (run.metric().unit != first.unit) {
        throw Error(fmt::format("cannot compare {} in {} with {} in {}", first.name,
                                to_string(first.unit), run.metric().name,
                                to_string(run.metric().unit)));
      }
      matcher.add_run(side, run.profile());
    }
  }
  return std::move(matcher).match();
}

MatchedFunctions match_profiles(const Profile& before, const Profile& after) {
  FunctionMatcher matcher;
  matcher.add_run(kBefore, before);
  matcher.add_run(kAfter, after);
  return std::move(matcher).match();
}

MatchedFunctions functions_in_view(const Selection& after, const Selection* before) {
  if (before != nullptr) return match_functions({before, 1}, {&after, 1});
  FunctionRows table = rows_by_function(after.profile());
  MatchedFunctions functions{std::move(table.rows)};
  functions.row_of[kAfter].push_back(std::move(table.row_of));
  return functions;
}

}  // namespace stackwire
