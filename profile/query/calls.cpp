#include "profile/query/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/base/url.h"
#include "profile/model/own_code.h"
#include "profile/query/function_names.h"
#include "profile/query/merged_tree.h"
#include "profile/query/names.h"
#include "profile/query/subject_costs.h"

namespace stackwire {
namespace {

/// Whether `typed` is the URL, or the last parts of its path.
bool names_file(const std::string& typed, const std::string& url) {
  if (url.empty() || typed == url) return !url.empty();
  const std::string normal = std::filesystem::path(typed).lexically_normal();
  std::string_view ending = normal;
  while (take_prefix(ending, "../") || take_prefix(ending, "/")) {
  }
  if (ending == file_name(url)) return true;
  return ('/' + path_of_file_url(url).value_or(url)).ends_with('/' + std::string(ending));
}

class CallQuery {
 public:
  CallQuery(const Profile& profile, std::span<const Cost> self)
      : profile_(profile), self_(self), table_(rows_by_function(profile)) {}

  [[nodiscard]] std::vector<CallAnswers::TreeRow> tree() const {
    MergedTree merged;
    merged.add(profile_, self_, table_.row_of, 0);
    merged.sum_up();
    std::vector<CallAnswers::TreeRow> rows;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> pending = {{0, 0}};
    while (!pending.empty()) {
      const auto [id, depth] = pending.back();
      pending.pop_back();
      rows.push_back({merged[id].row, depth, merged[id].self[0], merged[id].total[0]});
      const std::size_t first = pending.size();
      for (auto callee = merged[id].first_callee; callee != 0;
           callee = merged[callee].next_sibling) {
        if (merged[callee].total[0] != 0) pending.emplace_back(callee, depth + 1);
      }
      std::ranges::sort(std::span(pending).subspan(first), std::greater(), [&](const auto& entry) {
        return rank(merged[entry.first].row, merged[entry.first].total[0]);
      });
    }
    return rows;
  }

  [[nodiscard]] CallAnswers::Neighbours neighbours(const std::string& name) const {
    const std::vector<bool> meant = rows_named(name);
    const SubjectCosts costs(profile_, self_, table_.row_of, meant);
    return {subject(meant, costs), ranked(costs.callers()), ranked(costs.callees())};
  }

  [[nodiscard]] CallAnswers::Lines lines(const std::string& name,
                                         std::span<const std::string> own_paths) const {
    const std::vector<bool> of_file = rows_of_file(name);
    const bool is_file = std::ranges::any_of(of_file, std::identity());
    const std::vector<bool> meant = is_file ? of_file : rows_named(name, true);
    const std::vector<bool> is_own = own_functions(profile_, own_paths);
    std::set<std::string_view> own_files;
    for (std::size_t i = 0; i < is_own.size(); ++i) {
      if (is_own[i]) own_files.insert(profile_.functions[i].url);
    }
    const SubjectCosts costs(profile_, self_, table_.row_of, meant);
    CallAnswers::Lines answer{subject(meant, costs), costs.lines(), is_file};
    std::ranges::stable_partition(answer.subject.functions, [&](std::uint32_t row) {
      return own_files.contains(table_.rows[row].url);
    });
    for (CallAnswers::LineRow& row : answer.rows) row.is_own = own_files.contains(row.url);
    return answer;
  }

  std::vector<Function> functions() && { return std::move(table_.rows); }

 private:
  /// The sort key of a row. Ties are broken by name and position, so that the order is
  /// deterministic.
  [[nodiscard]] std::tuple<std::int64_t, std::string_view, std::string_view, std::int32_t,
                           std::uint32_t>
  rank(std::uint32_t row, std::int64_t total) const {
    const Function& function = table_.rows[row];
    return {-total, function.name, function.url, function.line, row};
  }

  /// Marks the sampled functions in the files that match `name`. If a function has exactly that
  /// name, it takes precedence, and the result is empty.
  [[nodiscard]] std::vector<bool> rows_of_file(const std::string& name) const {
    const std::vector<SelfAndTotal> costs = row_costs(profile_, self_, table_);
    std::vector<bool> meant(costs.size());
    std::map<std::string_view, bool> is_named;
    for (std::size_t row = 0; row < costs.size(); ++row) {
      if (costs[row].total.is_zero()) continue;
      const Function& function = table_.rows[row];
      if (function.name == name) return {};
      const auto [entry, is_new] = is_named.try_emplace(function.url);
      if (is_new) entry->second = names_file(name, function.url);
      meant[row] = entry->second;
    }
    return meant;
  }

  /// Marks the sampled functions with that name, or with that name and location as a report prints
  /// them. If there are none, it marks those that the name abbreviates.
  [[nodiscard]] std::vector<bool> rows_named(const std::string& name,
                                             bool may_be_file = false) const {
    const std::vector<SelfAndTotal> costs = row_costs(profile_, self_, table_);
    std::vector<std::uint32_t> sampled;
    for (std::uint32_t row = 0; row < costs.size(); ++row) {
      if (!costs[row].total.is_zero()) sampled.push_back(row);
    }
    const auto is_exact = [&](const Function& function) {
      if (!name.starts_with(shown_name(function))) return false;
      const std::string_view rest = std::string_view(name).substr(shown_name(function).size());
      return rest.empty() ||
             (rest.starts_with(' ') && without_blanks(rest) == place_text(function));
    };
    for (const bool exactly : {true, false}) {
      std::vector<bool> meant(costs.size());
      for (const std::uint32_t row : sampled) {
        meant[row] =
            exactly ? is_exact(table_.rows[row]) : is_short_for(name, table_.rows[row].name);
      }
      if (std::ranges::any_of(meant, std::identity())) return meant;
    }
    std::ranges::sort(sampled, {},
                      [&](std::uint32_t row) { return rank(row, costs[row].total.amount); });
    if (may_be_file) throw_if_file_name(name, sampled);
    throw_unknown_function(name, sampled);
  }

  /// Throws if the name has the extension of a sampled file, and so was meant as a file name.
  void throw_if_file_name(const std::string& name, std::span<const std::uint32_t> sampled) const {
    const std::string ending = std::filesystem::path(name).extension();
    std::vector<std::string> files;
    for (const std::uint32_t row : sampled) {
      const std::string_view file = file_name(table_.rows[row].url);
      if (!ending.empty() && file.ends_with(ending)) files.emplace_back(file);
    }
    if (!files.empty()) throw_not_found("file", name, files);
  }

  [[noreturn]] void throw_unknown_function(const std::string& name,
                                           std::span<const std::uint32_t> sampled) const {
    std::vector<std::string> names;
    for (const std::uint32_t row : sampled) names.emplace_back(shown_name(table_.rows[row]));
    throw_not_found("function", name, names);
  }

  [[noreturn]] static void throw_not_found(std::string_view what, const std::string& name,
                                           std::span<const std::string> known) {
    constexpr std::size_t kMostSuggested = 5;
    constexpr std::size_t kColumnsOfASuggestion = 80;
    std::vector<std::string> names = nearest_names(name, known, kMostSuggested);
    for (std::string& near : names) near = shortened_name(near, kColumnsOfASuggestion);
    throw Error(
        fmt::format("the profile has no samples in the {} '{}'{}{}", what, name,
                    names.empty() ? "" : ". The closest names are: ", fmt::join(names, ", ")));
  }

  [[nodiscard]] static CallAnswers::Subject subject(const std::vector<bool>& meant,
                                                    const SubjectCosts& costs) {
    CallAnswers::Subject found{.cost = costs.own()};
    for (std::uint32_t row = 0; row < meant.size(); ++row) {
      if (meant[row]) found.functions.push_back(row);
    }
    return found;
  }

  [[nodiscard]] std::vector<CallAnswers::Neighbour> ranked(
      const std::vector<SelfAndTotal>& costs) const {
    std::vector<CallAnswers::Neighbour> rows;
    for (std::uint32_t row = 0; row < costs.size(); ++row) {
      if (!costs[row].total.is_zero()) rows.push_back({row, costs[row].total.amount});
    }
    std::ranges::sort(rows, {}, [this](const auto& row) { return rank(row.function, row.total); });
    return rows;
  }

  const Profile& profile_;
  std::span<const Cost> self_;
  FunctionRows table_;
};

}  // namespace

CallAnswers answer_calls(const Profile& profile, std::span<const Cost> self,
                         const CallQuestions& questions) {
  if (!questions.any()) return {};
  CallQuery query(profile, self);
  CallAnswers answers;
  if (questions.tree) answers.tree = query.tree();
  if (!questions.callers_of.empty()) answers.neighbours = query.neighbours(questions.callers_of);
  if (!questions.lines_of.empty())
    answers.lines = query.lines(questions.lines_of, questions.own_paths);
  answers.functions = std::move(query).functions();
  return answers;
}

}  // namespace stackwire
