#include "profile/query/subject_costs.h"

#include <map>

namespace stackwire {
namespace {

/// Evaluates `key_of` for each stack but the idle one, in the form that `costs_by_key` takes.
std::vector<std::uint32_t> keys_of_stacks(std::size_t stacks, const auto& key_of) {
  std::vector<std::uint32_t> keys(stacks, kNoKey);
  for (std::size_t stack = 1; stack < stacks; ++stack) keys[stack] = key_of(StackId(stack));
  return keys;
}

}  // namespace

std::uint32_t SubjectCosts::row_at(StackId stack) const {
  return stack == StackId::idle ? kNoKey : row_of_[index_of(profile_.function_of(stack))];
}

bool SubjectCosts::is_subject(StackId stack) const {
  return stack != StackId::idle && is_subject_[row_at(stack)];
}

/// Returns the row of `other` if `end` is in the subject and `other` is not.
std::uint32_t SubjectCosts::other_end_of_call(StackId end, StackId other) const {
  return is_subject(end) && !is_subject(other) ? row_at(other) : kNoKey;
}

SelfAndTotal SubjectCosts::own() const {
  const auto key_of = [this](StackId stack) { return is_subject(stack) ? 0 : kNoKey; };
  return costs_by_key(profile_, self_, keys_of_stacks(self_.size(), key_of), 1).front();
}

std::vector<SelfAndTotal> SubjectCosts::callers() const {
  const auto key_of = [this](StackId stack) {
    return other_end_of_call(stack, profile_[stack].caller);
  };
  return costs_by_key(profile_, self_, keys_of_stacks(self_.size(), key_of), is_subject_.size());
}

std::vector<SelfAndTotal> SubjectCosts::callees() const {
  const auto key_of = [this](StackId stack) {
    return other_end_of_call(profile_[stack].caller, stack);
  };
  return costs_by_key(profile_, self_, keys_of_stacks(self_.size(), key_of), is_subject_.size());
}

std::vector<CallAnswers::LineRow> SubjectCosts::lines() const {
  std::map<std::pair<std::string_view, std::uint32_t>, std::uint32_t> keys;
  const std::vector<std::uint32_t> key_of_stack = keys_of_stacks(self_.size(), [&](StackId stack) {
    if (!is_subject(stack)) return kNoKey;
    const Location& at = profile_.location_of(stack);
    return keys.try_emplace({profile_[at.function].url, at.line}, keys.size()).first->second;
  });
  const std::vector<SelfAndTotal> costs = costs_by_key(profile_, self_, key_of_stack, keys.size());
  std::vector<CallAnswers::LineRow> rows;
  for (const auto& [place, key] : keys) {
    if (!costs[key].total.is_zero())
      rows.push_back({std::string(place.first), place.second, costs[key]});
  }
  return rows;
}

}  // namespace stackwire
