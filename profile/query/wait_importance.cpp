#include "profile/query/wait_importance.h"

namespace stackwire {
namespace {

/// The weight of a second of waiting, by how likely the wait is to delay work.
constexpr double kSurely = 1;
constexpr double kLikely = 0.5;
constexpr double kPossibly = 0.25;
/// Another row usually has the real reason, or the waiter does nothing else.
constexpr double kHardly = 0.02;
constexpr double kIdleness = 0;

/// Whether a single wait fills most of the waiter's lifetime, as a wait for a shutdown signal does.
bool is_endless(const WaitRow& row, const WaitContext& context) {
  return row.count == 1 && context.share_of_life > 0.5;
}

double weight_of_poll(const WaitRow& row, const WaitContext& context) {
  if (is_javascript(context.function)) return kSurely;
  if (context.has_tasks) return kIdleness;
  return row.is_unanswered || !row.ender.empty() ? kSurely : kIdleness;
}

double weight_of_input(const WaitRow& row, const WaitContext& context) {
  const bool is_quiet = row.cause == WaitCause::pipe || context.peer == PeerState::quiet;
  if (is_quiet && is_endless(row, context)) return row.ender.empty() ? kIdleness : kHardly;
  if (context.place.is_own) return kSurely;
  return context.peer == PeerState::quiet ? kIdleness : kLikely;
}

/// A program that waits on a queue or a condition itself has nothing to do. One that waits inside a
/// library or a job, for a connection of a pool or for a response, is held up.
double weight_of_condition(const WaitRow& row, const WaitContext& context) {
  if (!context.place.is_own) return kIdleness;
  if (row.object.ends_with("Semaphore")) return context.share_of_life > 0.9 ? kHardly : kPossibly;
  const bool is_held_up = context.place.is_in_library ||
                          (context.is_inside_job && context.share_of_life < 0.9) ||
                          (row.is_task && row.cause == WaitCause::other);
  return is_held_up && !is_endless(row, context) ? kLikely : kIdleness;
}

double weight_of(const WaitRow& row, const WaitContext& context) {
  if (row.object.starts_with(kListeningPrefix) || row.object.starts_with(kClientPrefix))
    return kIdleness;
  if (view(context.function) == kShortWaitsFunction)
    return context.share_of_life > 0.1 ? kPossibly : kHardly;
  const bool is_own = context.place.is_own;
  switch (row.cause) {
    // A lock that neither the program's code nor a script called is internal to the runtime.
    case WaitCause::lock:
      return is_own || context.function.kind == FunctionKind::script || row.is_task ? kSurely
                                                                                    : kHardly;
    case WaitCause::file:
    case WaitCause::page_fault: return kSurely;
    case WaitCause::socket:
    case WaitCause::pipe: return weight_of_input(row, context);
    case WaitCause::poll: return weight_of_poll(row, context);
    case WaitCause::child:
      return is_own && context.function.kind == FunctionKind::script ? kSurely : kHardly;
    case WaitCause::join: return is_own ? kHardly : kIdleness;
    case WaitCause::sleep:
      if (!is_own) return kIdleness;
      return context.share_of_life > 0.9 ? kHardly : kPossibly;
    case WaitCause::preempted:
    case WaitCause::ready: return kPossibly;
    case WaitCause::condition:
    case WaitCause::other: return weight_of_condition(row, context);
  }
  return kIdleness;
}

}  // namespace

double importance_of(const WaitRow& row, const WaitContext& context) {
  return weight_of(row, context) * std::chrono::duration<double>(row.time).count();
}

}  // namespace stackwire
