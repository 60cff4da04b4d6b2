#include "profile/query/function_details.h"

#include <algorithm>

#include "profile/query/matched_ids.h"
#include "profile/query/subject_costs.h"

namespace stackwire {
namespace {

/// Fills in one side of `details`. `place` is 0 for the selection and 1 for its baseline.
void add_function_costs(FunctionDetails& details, std::size_t place, const Selection& selection,
                        std::span<const std::uint32_t> row_of,
                        const std::vector<bool>& is_subject) {
  const std::vector<Cost> self = stack_costs(selection);
  for (const Cost& cost : self) details.busy.at(place) += cost.amount;
  const SubjectCosts costs(selection.profile(), self, row_of, is_subject);
  const SelfAndTotal own = costs.own();
  details.self.at(place) = own.self.amount;
  details.total.at(place) = own.total.amount;
  const std::vector<SelfAndTotal> callers = costs.callers();
  const std::vector<SelfAndTotal> callees = costs.callees();
  for (std::size_t row = 0; row < is_subject.size(); ++row) {
    details.callers[row].total.at(place) = callers[row].total.amount;
    details.callees[row].total.at(place) = callees[row].total.amount;
  }
  if (place == 0) details.lines = costs.lines();
}

/// `all` has one neighbour for each row. This keeps those that have a cost, most costly first.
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
  std::vector<bool> is_subject(functions.rows.size());
  is_subject[*row] = true;
  add_function_costs(details, 0, selection, functions.row_of[kAfter][0], is_subject);
  if (before != nullptr)
    add_function_costs(details, 1, *before, functions.row_of[kBefore][0], is_subject);
  rank_neighbours(details.callers, functions.rows);
  rank_neighbours(details.callees, functions.rows);
  return details;
}

}  // namespace stackwire
