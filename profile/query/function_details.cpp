#include "profile/query/function_details.h"

#include <algorithm>
#include <map>

#include "profile/query/matched_ids.h"

namespace stackwire {
namespace {

/// The stacks of one side, seen from one function.
class StacksOfFunction {
 public:
  StacksOfFunction(const Selection& selection, std::span<const std::uint32_t> row_of,
                   std::uint32_t row)
      : profile_(selection.profile()), self_(stack_costs(selection)), row_of_(row_of), row_(row) {}

  /// `place` is that of this side in the amounts.
  void add_to(FunctionDetails& details, std::size_t place) const {
    for (const Cost& cost : self_) details.busy.at(place) += cost.amount;
    const SelfAndTotal own =
        costs_by(1, [this](StackId stack) { return row_at(stack) == row_ ? 0 : kNoKey; }).front();
    details.self.at(place) = own.self.amount;
    details.total.at(place) = own.total.amount;
    const std::size_t rows = details.callers.size();
    const auto callers = costs_by(rows, [this](StackId stack) {
      return other_of(row_at(stack), row_at(profile_[stack].caller));
    });
    const auto callees = costs_by(rows, [this](StackId stack) {
      return other_of(row_at(profile_[stack].caller), row_at(stack));
    });
    for (std::size_t row = 0; row < rows; ++row) {
      details.callers[row].total.at(place) = callers[row].total.amount;
      details.callees[row].total.at(place) = callees[row].total.amount;
    }
  }

  [[nodiscard]] std::vector<CallAnswers::LineRow> lines() const {
    std::map<std::pair<std::string, std::uint32_t>, std::uint32_t> keys;
    const auto costs = costs_by(profile_.locations.size(), [&](StackId stack) {
      if (row_at(stack) != row_) return kNoKey;
      const Location& at = profile_.location_of(stack);
      return keys.try_emplace({profile_[at.function].url, at.line}, keys.size()).first->second;
    });
    std::vector<CallAnswers::LineRow> rows;
    for (const auto& [place, key] : keys) {
      if (!costs[key].total.is_zero())
        rows.push_back({.url = place.first, .line = place.second, .cost = costs[key]});
    }
    return rows;
  }

 private:
  [[nodiscard]] std::uint32_t row_at(StackId stack) const {
    return stack == StackId::idle ? kNoKey : row_of_[index_of(profile_.function_of(stack))];
  }

  /// The other end of a call, if only `end` is the function.
  [[nodiscard]] std::uint32_t other_of(std::uint32_t end, std::uint32_t other) const {
    return end == row_ && other != row_ ? other : kNoKey;
  }

  [[nodiscard]] std::vector<SelfAndTotal> costs_by(std::size_t keys, const auto& key_of) const {
    std::vector<std::uint32_t> key_of_stack(self_.size(), kNoKey);
    for (std::size_t stack = 1; stack < self_.size(); ++stack)
      key_of_stack[stack] = key_of(StackId(stack));
    return costs_by_key(profile_, self_, key_of_stack, keys);
  }

  const Profile& profile_;
  std::vector<Cost> self_;
  std::span<const std::uint32_t> row_of_;
  std::uint32_t row_;
};

/// Takes a neighbour for each row, and leaves those that have a cost.
void rank_neighbours(std::vector<FunctionDetails::Neighbour>& all, std::span<const Function> rows) {
  std::vector<FunctionDetails::Neighbour> costly;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (all[row].total != FunctionDetails::Amounts{}) costly.push_back({rows[row], all[row].total});
  }
  std::ranges::stable_sort(costly, std::greater(), &FunctionDetails::Neighbour::total);
  all = std::move(costly);
}

}  // namespace

std::optional<FunctionDetails> make_function_details(const Selection& selection,
                                                     const Selection* before, std::uint64_t id) {
  const MatchedFunctions functions = functions_in_view(selection, before);
  const std::optional<std::uint32_t> row = row_with_id(functions, selection.profile(), id);
  if (!row) return std::nullopt;
  FunctionDetails details{.metric = selection.metric(), .function = functions.rows[*row]};
  details.callers.resize(functions.rows.size());
  details.callees.resize(functions.rows.size());
  const StacksOfFunction own(selection, functions.row_of[kAfter][0], *row);
  own.add_to(details, 0);
  details.lines = own.lines();
  if (before != nullptr)
    StacksOfFunction(*before, functions.row_of[kBefore][0], *row).add_to(details, 1);
  rank_neighbours(details.callers, functions.rows);
  rank_neighbours(details.callees, functions.rows);
  return details;
}

}  // namespace stackwire
