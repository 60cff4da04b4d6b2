#include "profile/query/stalls.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "profile/query/function_names.h"
#include "profile/query/wait_places.h"
#include "profile/query/wait_rows.h"

namespace stackwire {
namespace {

/// A sample or a wait of the loop's thread.
struct Moment {
  TimeRange time;
  StackId stack = StackId::idle;
  bool is_poll = false;
  bool is_blocked = false;
  /// Whether the stack was not read, and is borrowed from a similar wait or from another sample.
  bool is_estimated = false;
};

/// Tests whether a stack contains a function, and caches the result for each stack.
class FunctionSearch {
 public:
  FunctionSearch(const Profile& profile, FunctionId wanted) : profile_(profile), wanted_(wanted) {}

  bool is_in(StackId stack) {
    std::vector<StackId> path;
    for (; !found_.contains(stack); stack = profile_[stack].caller) path.push_back(stack);
    bool is_found = found_[stack];
    for (const StackId frame : std::views::reverse(path))
      found_[frame] = is_found = is_found || profile_.function_of(frame) == wanted_;
    return is_found;
  }

 private:
  const Profile& profile_;
  FunctionId wanted_;
  std::unordered_map<StackId, bool> found_{{StackId::idle, false}};
};

std::vector<Moment> waits_as_moments(const Selection& selection, ThreadIndex thread) {
  std::vector<Moment> moments;
  std::unordered_map<LabelSetId, bool> is_poll;
  for (const Wait& wait : selection.waits(thread)) {
    if (wait.kind != WaitKind::blocked) continue;
    const auto [known, is_new] = is_poll.try_emplace(wait.labels);
    if (is_new) {
      known->second =
          selection.profile().label_value(wait.labels, kCauseKey) == to_string(WaitCause::poll);
    }
    moments.push_back({wait.time, wait.stack, known->second, true, wait.is_estimated});
  }
  return moments;
}

/// The function that has made most of the thread's polls.
std::optional<FunctionId> loop_function(const Profile& profile, const std::vector<Moment>& waits) {
  std::map<StackId, std::size_t> polls;
  for (const Moment& wait : waits) {
    if (wait.is_poll) ++polls[wait.stack];
  }
  const auto most =
      std::ranges::max_element(polls, {}, [](const auto& each) { return each.second; });
  const StackId frame =
      most != polls.end() ? event_loop_frame(profile, most->first) : StackId::idle;
  if (frame == StackId::idle) return std::nullopt;
  return profile.function_of(frame);
}

/// Generator expressions, lambdas and callbacks without a name do not tell a reader where to look.
bool has_descriptive_name(const Function& function) {
  return !function.name.empty() && !function.name.ends_with('>');
}

/// The innermost frames of a stack, up to the loop's.
std::vector<StackId> frames_in_loop(const Profile& profile, StackId stack, FunctionId loop) {
  constexpr std::size_t kMostFrames = 256;
  std::vector<StackId> frames;
  for (;
       stack != StackId::idle && profile.function_of(stack) != loop && frames.size() < kMostFrames;
       stack = profile[stack].caller)
    frames.push_back(stack);
  return frames;
}

/// Those of `frames_in_loop` that are the program's own code. In a script, the interpreter's
/// machine code is left out, because every callback is called through it.
std::vector<StackId> own_frames_in_loop(const Profile& profile, StackId stack, FunctionId loop) {
  const FunctionKind kind = profile[profile.function_of(own_frame(profile, stack).stack)].kind;
  std::vector<StackId> frames = frames_in_loop(profile, stack, loop);
  std::erase_if(frames, [&](StackId frame) {
    const Function& function = profile[profile.function_of(frame)];
    return function.kind != kind || !is_own_code(function);
  });
  return frames;
}

/// The outermost function of the program's own code that the loop has called.
std::optional<FunctionId> callback_in(const Profile& profile, StackId stack, FunctionId loop) {
  const std::vector<StackId> frames = own_frames_in_loop(profile, stack, loop);
  if (frames.empty()) return std::nullopt;
  return profile.function_of(frames.back());
}

/// A short wait inside a callback, as for Python's GIL, may have borrowed the stack of a poll, and
/// would then cut a stall in two. So an estimated poll between two samples of one callback counts
/// only if a poll that was read has also come between two runs of that callback.
void drop_unlikely_polls(const Profile& profile, FunctionId loop, std::vector<Moment>& moments) {
  std::unordered_map<StackId, std::optional<FunctionId>> callbacks;
  const auto callback_of = [&](const Moment& sample) {
    const auto [known, is_new] = callbacks.try_emplace(sample.stack);
    if (is_new) known->second = callback_in(profile, sample.stack, loop);
    return known->second;
  };
  std::set<FunctionId> repeated;
  std::vector<std::tuple<Moment*, FunctionId, StackId>> doubtful;
  std::vector<Moment*> polls;
  const Moment* before = nullptr;
  for (Moment& moment : moments) {
    if (moment.is_poll) polls.push_back(&moment);
    if (moment.is_poll || moment.is_blocked || moment.is_estimated ||
        profile[profile.function_of(moment.stack)].kind == FunctionKind::label)
      continue;
    const bool follows_polls = !polls.empty() && before != nullptr &&
                               moment.time.start - before->time.end < kShortestStall;
    const std::optional<FunctionId> callback = follows_polls ? callback_of(moment) : std::nullopt;
    if (callback && callback == callback_of(*before)) {
      for (Moment* poll : polls) {
        if (poll->is_estimated) {
          doubtful.emplace_back(poll, *callback, moment.stack);
        } else {
          repeated.insert(*callback);
        }
      }
    }
    polls.clear();
    before = &moment;
  }
  for (const auto& [poll, callback, stack] : doubtful) {
    if (!repeated.contains(callback))
      *poll = {.time = poll->time, .stack = stack, .is_blocked = poll->is_blocked};
  }
}

/// The frame that is to blame for these stacks, each of which has its time.
StackId blamed_frame(const Profile& profile, const std::map<StackId, Duration>& stacks,
                     FunctionId loop) {
  Duration total{};
  std::map<FunctionId, Duration> time_in;
  for (const auto& [stack, time] : stacks) {
    total += time;
    std::set<FunctionId> functions;
    for (const StackId frame : frames_in_loop(profile, stack, loop))
      functions.insert(profile.function_of(frame));
    for (const FunctionId function : functions) time_in[function] += time;
  }
  // Each stack votes for its innermost function that fills most of the stall, at its line there.
  std::map<LocationId, std::pair<Duration, StackId>> votes;
  for (const auto& [stack, time] : stacks) {
    const std::vector<StackId> frames = own_frames_in_loop(profile, stack, loop);
    const auto found = std::ranges::find_if(frames, [&](StackId frame) {
      const FunctionId function = profile.function_of(frame);
      return time_in[function] >= total / 2 && has_descriptive_name(profile[function]);
    });
    const StackId choice = found != frames.end() ? *found : own_frame(profile, stack).stack;
    auto& vote = votes[profile[choice].location];
    vote = {vote.first + time, choice};
  }
  return std::ranges::max_element(votes, {}, [](const auto& each) { return each.second; })
      ->second.second;
}

/// `gap` lies between two polls, or before the first or after the last. `moments` are those in it.
std::optional<Stall> stall_in(const Profile& profile, TimeRange gap,
                              std::span<const Moment> moments, bool is_between_polls,
                              FunctionId loop, FunctionSearch& in_loop) {
  std::map<StackId, Duration> stacks;
  std::optional<TimeRange> seen;
  Stall stall{.time = gap};
  Duration inside{};
  Duration outside{};
  for (const Moment& moment : moments) {
    if (profile[profile.function_of(moment.stack)].kind == FunctionKind::label) continue;
    if (!in_loop.is_in(moment.stack)) {
      outside += moment.time.length();
      continue;
    }
    inside += moment.time.length();
    stacks[moment.stack] += moment.time.length();
    if (moment.is_blocked) stall.blocked += moment.time.length();
    widen(seen, moment.time);
  }
  // A program's startup and shutdown are not stalls, since the loop is not running then.
  if (!seen || inside < outside) return std::nullopt;
  if (!is_between_polls) stall.time = clip(*seen, gap).value_or(gap);
  if (stall.time.length() < kShortestStall) return std::nullopt;
  const Location& place = profile.location_of(blamed_frame(profile, stacks, loop));
  stall.function = shown_name(profile[place.function]);
  stall.url = profile[place.function].url;
  stall.line = place.line;
  return stall;
}

}  // namespace

std::vector<Stall> stalls_of(const Selection& selection, ThreadIndex thread) {
  const Profile& profile = selection.profile();
  std::vector<Moment> moments = waits_as_moments(selection, thread);
  const std::optional<FunctionId> loop = loop_function(profile, moments);
  const std::optional<TimeRange> life = selection.watched(thread);
  if (!loop || !life) return {};
  std::unordered_map<StackId, bool> polling;
  selection.for_each_sample(thread, profile.metric_of(profile[thread]), [&](const Sample& sample) {
    if (sample.stack == StackId::idle) return;
    const auto [known, is_new] = polling.try_emplace(sample.stack);
    if (is_new) known->second = is_polling(profile, sample.stack);
    moments.push_back({.time = {sample.time, sample.end()},
                       .stack = sample.stack,
                       .is_poll = known->second,
                       .is_estimated = sample.count == 0});
  });
  std::ranges::stable_sort(moments, {}, [](const Moment& moment) { return moment.time.start; });
  drop_unlikely_polls(profile, *loop, moments);

  std::vector<Stall> stalls;
  FunctionSearch in_loop(profile, *loop);
  Timestamp start = life->start;
  for (std::span<const Moment> rest = moments; start < life->end;) {
    const auto poll = std::ranges::find_if(rest, [&](const Moment& moment) {
      // A long wait whose stack was not read may well have been a poll.
      return moment.is_poll ? in_loop.is_in(moment.stack)
                            : view(profile[profile.function_of(moment.stack)]) == kNoStackFunction;
    });
    const TimeRange gap{start, poll != rest.end() ? poll->time.start : life->end};
    if (std::optional<Stall> stall =
            gap.length() < kShortestStall
                ? std::nullopt
                : stall_in(profile, gap, {rest.begin(), poll},
                           start != life->start && poll != rest.end(), *loop, in_loop)) {
      stall->thread = name_of_thread(profile, thread);
      stall->pid = profile[profile[thread].process].pid;
      stall->tid = profile[thread].tid;
      stall->from = stall->time.start - profile.start();
      stalls.push_back(std::move(*stall));
    }
    if (poll == rest.end()) break;
    start = std::max(start, poll->time.end);
    rest = {poll + 1, rest.end()};
  }
  return stalls;
}

std::vector<Stall> longest_stalls(const Selection& selection) {
  std::vector<Stall> stalls;
  for (const ThreadIndex thread : selection.threads())
    std::ranges::move(stalls_of(selection, thread), std::back_inserter(stalls));
  std::ranges::stable_sort(stalls, std::greater(),
                           [](const Stall& stall) { return stall.time.length(); });
  return stalls;
}

}  // namespace stackwire
