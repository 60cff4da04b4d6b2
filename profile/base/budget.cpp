#include "profile/base/budget.h"

#include <optional>

namespace stackwire::budget {
namespace {

constexpr std::int64_t kStepsBetweenChecks = 1024;
/// This ratio allows for a pprof file in which every address is a long chain of inlined calls.
constexpr std::int64_t kStepsForAByte = 64;
constexpr std::int64_t kStepsForAnyInput = 8'000'000;

/// Set while there is an `ExpansionLimit`.
constinit thread_local std::optional<std::int64_t> steps_left;
constinit thread_local Meter* current_meter = nullptr;

}  // namespace

ExpansionLimit::ExpansionLimit(std::size_t input_bytes) {
  detail::steps_to_check = kStepsBetweenChecks;
  steps_left = kStepsForAnyInput;
  add_input(input_bytes);
}

ExpansionLimit::~ExpansionLimit() { steps_left.reset(); }

void add_input(std::size_t bytes) {
  if (steps_left) *steps_left += kStepsForAByte * static_cast<std::int64_t>(bytes);
}

Metered::Metered(Meter* meter) : outer_(std::exchange(current_meter, meter)) {}

Metered::~Metered() { current_meter = outer_; }

void expect_bytes(std::size_t bytes) {
  if (current_meter != nullptr) current_meter->check(bytes);
}

std::size_t bytes_left() {
  return current_meter == nullptr ? SIZE_MAX : current_meter->bytes_left();
}

void detail::check() {
  const std::int64_t spent =
      kStepsBetweenChecks - std::exchange(steps_to_check, kStepsBetweenChecks);
  if (steps_left) *steps_left -= spent;
  if (steps_left && *steps_left < 0) {
    throw Exceeded(
        "it refers to the same frames or names so often that it expands beyond the limit "
        "of " +
        std::to_string(kStepsForAByte) + " frames for each of its bytes");
  }
  expect_bytes(0);
}

}  // namespace stackwire::budget
