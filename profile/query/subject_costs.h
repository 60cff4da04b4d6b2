#pragma once

#include <span>
#include <vector>

#include "profile/query/calls.h"
#include "profile/query/totals.h"

namespace stackwire {

/// The costs of the subject of a query, which is one function or several that count as one: its own
/// cost, and that of its callers, its callees and its lines.
class SubjectCosts {
 public:
  /// `self` is the result of `stack_costs`, `row_of` gives each function's row, and `is_subject` is
  /// indexed by row. The arguments must outlive this object.
  SubjectCosts(const Profile& profile, std::span<const Cost> self,
               std::span<const std::uint32_t> row_of, const std::vector<bool>& is_subject)
      : profile_(profile), self_(self), row_of_(row_of), is_subject_(is_subject) {}

  [[nodiscard]] SelfAndTotal own() const;
  /// For each row, the cost of its calls to the subject. Calls within the subject are left out.
  [[nodiscard]] std::vector<SelfAndTotal> callers() const;
  /// For each row, the cost of the subject's calls to it. Calls within the subject are left out.
  [[nodiscard]] std::vector<SelfAndTotal> callees() const;
  /// The subject's lines that have a cost, sorted by file and line. `is_own` is not set.
  [[nodiscard]] std::vector<CallAnswers::LineRow> lines() const;

 private:
  [[nodiscard]] std::uint32_t row_at(StackId stack) const;
  [[nodiscard]] bool is_subject(StackId stack) const;
  [[nodiscard]] std::uint32_t other_end_of_call(StackId end, StackId other) const;

  const Profile& profile_;
  std::span<const Cost> self_;
  std::span<const std::uint32_t> row_of_;
  const std::vector<bool>& is_subject_;
};

}  // namespace stackwire
