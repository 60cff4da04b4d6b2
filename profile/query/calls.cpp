#include "profile/query/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/query/function_names.h"
#include "profile/query/merged_tree.h"
#include "profile/query/names.h"

namespace stackwire {
namespace {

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
    std::vector<std::uint32_t> callers(self_.size(), kNoKey);
    std::vector<std::uint32_t> callees(self_.size(), kNoKey);
    for (std::size_t stack = 1; stack < self_.size(); ++stack) {
      const std::size_t caller = index_of(profile_.stacks[stack].caller);
      if (caller == 0 || meant[row_of(stack)] == meant[row_of(caller)]) continue;
      if (meant[row_of(stack)]) {
        callers[stack] = row_of(caller);
      } else {
        callees[stack] = row_of(stack);
      }
    }
    return {subject(meant), neighbours_by(callers), neighbours_by(callees)};
  }

  [[nodiscard]] CallAnswers::Lines lines(const std::string& name) const {
    const std::vector<bool> meant = rows_named(name);
    std::map<std::pair<std::string_view, std::uint32_t>, std::uint32_t> keys;
    std::vector<std::uint32_t> key_of_stack(self_.size(), kNoKey);
    for (std::size_t stack = 1; stack < self_.size(); ++stack) {
      if (!meant[row_of(stack)]) continue;
      const Location& location = profile_.location_of(StackId(stack));
      key_of_stack[stack] =
          keys.try_emplace({profile_[location.function].url, location.line}, keys.size())
              .first->second;
    }
    const std::vector<SelfAndTotal> costs =
        costs_by_key(profile_, self_, key_of_stack, keys.size());
    CallAnswers::Lines answer{subject(meant)};
    for (const auto& [place, key] : keys) {
      if (costs[key].total.is_zero()) continue;
      answer.rows.push_back({std::string(place.first), place.second, costs[key]});
    }
    return answer;
  }

  std::vector<Function> functions() && { return std::move(table_.rows); }

 private:
  [[nodiscard]] std::uint32_t row_of(std::size_t stack) const {
    return table_.row_of[index_of(profile_.function_of(StackId(stack)))];
  }

  /// Lower comes first. Rows that tie are ordered by what they are, and not by chance.
  [[nodiscard]] std::tuple<std::int64_t, std::string_view, std::string_view, std::int32_t,
                           std::uint32_t>
  rank(std::uint32_t row, std::int64_t total) const {
    const Function& function = table_.rows[row];
    return {-total, function.name, function.url, function.line, row};
  }

  /// The sampled functions with that name, or with a name and a place as a report shows them. If
  /// there are none, those for which the name is short.
  [[nodiscard]] std::vector<bool> rows_named(const std::string& name) const {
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
    refuse(name, sampled);
  }

  [[noreturn]] void refuse(const std::string& name, std::span<const std::uint32_t> sampled) const {
    constexpr std::size_t kMostSuggested = 5;
    constexpr std::size_t kColumnsOfASuggestion = 80;
    std::vector<std::string> names;
    for (const std::uint32_t row : sampled) names.emplace_back(shown_name(table_.rows[row]));
    names = nearest_names(name, names, kMostSuggested);
    for (std::string& near : names) near = shortened_name(near, kColumnsOfASuggestion);
    throw Error(fmt::format("no sample has a function called '{}'{}{}", name,
                            names.empty() ? "" : ". The nearest are: ", fmt::join(names, ", ")));
  }

  [[nodiscard]] CallAnswers::Subject subject(const std::vector<bool>& meant) const {
    FunctionRows as_one{.rows = std::vector<Function>(1)};
    for (const std::uint32_t row : table_.row_of) as_one.row_of.push_back(meant[row] ? 0 : kNoKey);
    CallAnswers::Subject found{.cost = row_costs(profile_, self_, as_one).front()};
    for (std::uint32_t row = 0; row < meant.size(); ++row) {
      if (meant[row]) found.functions.push_back(row);
    }
    return found;
  }

  [[nodiscard]] std::vector<CallAnswers::Neighbour> neighbours_by(
      std::span<const std::uint32_t> row_of_stack) const {
    const std::vector<SelfAndTotal> costs =
        costs_by_key(profile_, self_, row_of_stack, table_.rows.size());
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
  if (!questions.lines_of.empty()) answers.lines = query.lines(questions.lines_of);
  answers.functions = std::move(query).functions();
  return answers;
}

}  // namespace stackwire
