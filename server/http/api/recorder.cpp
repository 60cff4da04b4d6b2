#include "server/http/api/recorder.h"

#include <fmt/core.h>

#include <algorithm>

namespace stackwire::http::api {
namespace {

/// The limit is for each target, so that requests for one that is stuck leave room for the others.
constexpr std::size_t kMaxTimedRecordings = 16;
constexpr const char* kNotBeingRecorded =
    "This target is not being recorded. Start a recording first.";

void begin(Recording& recording) {
  try {
    recording.begin();
  } catch (const Error& error) {
    throw Failure(503, error.what());
  }
}

Postponed once_started(const std::shared_ptr<Recording>& recording,
                       std::function<Reply(bool)> resume) {
  return {.sources = recording->started(),
          .effort = [recording] { return recording->effort_to_begin(); },
          .resume = std::move(resume)};
}

Postponed once_stopped(const std::shared_ptr<Recording>& recording,
                       std::function<Reply(bool)> resume) {
  return {.sources = recording->request_stop(),
          .effort = [recording] { return effort_for(recording->bytes()); },
          .resume = std::move(resume)};
}

constexpr auto kHasExpired = [](const std::weak_ptr<const void>& held) { return held.expired(); };

}  // namespace

Recorder::~Recorder() {
  if (archive_.options().save_dir.empty()) return;
  std::erase_if(running_, [](const auto& entry) { return !entry.second.recording; });
  const SourceWait delivered(kStopTimeout);
  for (auto& [id, running] : running_) running.recording->request_stop(delivered);
  delivered.block();
  for (auto& [id, running] : running_) {
    try {
      archive_.add(running.recording->take(), running.recording->target().info().title,
                   "abandoned");
    } catch (const std::exception& error) {
      service_.log(LogLevel::error, fmt::format("a recording was lost: {}", error.what()));
    }
  }
}

Postponed Recorder::start(const Target& target, AskedInterval interval,
                          std::function<Response()> on_started) {
  const auto recording = Recording::request_start(service_, target, interval);
  if (const MutexLock lock(mutex_); !running_.try_emplace(target.id).second) {
    throw Failure(409, "This target is being recorded already. Stop that recording first.");
  }
  return once_started(
      recording, [this, &target, interval, recording, on_started = std::move(on_started)](bool) {
        try {
          begin(*recording);
          const MutexLock lock(mutex_);
          running_[target.id] = {interval, monotonic_now(), recording};
          last_kept_.erase(target.id);
        } catch (...) {
          const MutexLock lock(mutex_);
          running_.erase(target.id);
          throw;
        }
        return on_started();
      });
}

Postponed Recorder::stop(const Target& target,
                         std::function<Response(const RecordingSummary&)> on_kept) {
  MutexLock lock(mutex_);
  const auto found = running_.find(target.id);
  if (found == running_.end() || !found->second.recording) {
    throw Failure(409, kNotBeingRecorded);
  }
  const auto recording = std::move(running_.extract(found).mapped().recording);
  std::erase_if(stopping_[target.id], kHasExpired);
  stopping_[target.id].emplace_back(recording);
  lock.unlock();
  return once_stopped(recording, [this, &target, recording, on_kept = std::move(on_kept)](bool) {
    const bool has_exited = target.live && target.live->source().ended();
    const RecordingSummary summary =
        archive_.add(recording->take(), target.info().title, "http", has_exited);
    if (const MutexLock held(mutex_); !running_.contains(target.id))
      last_kept_[target.id] = summary.id;
    return on_kept(summary);
  });
}

Postponed Recorder::record_for(const Target& target, AskedInterval interval, Duration length,
                               Deliver deliver, Purpose purpose) {
  const auto recording = Recording::request_start(service_, target, interval, purpose);
  {
    const MutexLock lock(mutex_);
    HeldByRequests& timed = timed_[target.id];
    std::erase_if(timed, kHasExpired);
    if (timed.size() >= kMaxTimedRecordings) {
      throw Failure(429, fmt::format("{} timed recordings of this target are running, which is "
                                     "the limit.",
                                     kMaxTimedRecordings));
    }
    timed.emplace_back(recording);
  }
  const auto stop_and_deliver = [recording, deliver = std::move(deliver)](bool cut_short) {
    return once_stopped(recording, [=](bool) { return deliver(recording->take(), cut_short); });
  };
  return once_started(recording, [=](bool) -> Reply {
    begin(*recording);
    return Postponed{.pause = length, .resume = stop_and_deliver};
  });
}

std::optional<Recorder::Running> Recorder::running(const Target& target) const {
  const MutexLock lock(mutex_);
  const auto found = running_.find(target.id);
  if (found == running_.end() || !found->second.recording) return std::nullopt;
  return found->second;
}

std::optional<Recorder::Activity> Recorder::activity(const Target& target) const {
  const std::optional<Running> now = running(target);
  if (!now) return std::nullopt;
  return Activity{monotonic_now() - now->since, now->interval, now->recording->samples()};
}

Effort Recorder::effort_so_far(const Target& target) const {
  const std::optional<Running> now = running(target);
  return now ? effort_for(now->recording->bytes()) : Effort::quick;
}

std::shared_ptr<const Profile> Recorder::so_far(const Target& target) const {
  const std::optional<Running> now = running(target);
  if (!now) throw Failure(409, kNotBeingRecorded);
  Preview& preview = *now->preview;
  const MutexLock lock(preview.mutex);
  if (const Timestamp start = monotonic_now(); start >= preview.stale_at) {
    preview.profile = std::make_shared<const Profile>(now->recording->so_far());
    preview.stale_at =
        start + std::max<Duration>(std::chrono::milliseconds(500), 5 * (monotonic_now() - start));
  }
  return preview.profile;
}

std::string Recorder::last_kept(const Target& target) const {
  const MutexLock lock(mutex_);
  const auto found = last_kept_.find(target.id);
  return found == last_kept_.end() ? "" : found->second;
}

bool Recorder::is_stopping(const Target& target) const {
  const MutexLock lock(mutex_);
  const auto found = stopping_.find(target.id);
  return found != stopping_.end() && !std::ranges::all_of(found->second, kHasExpired);
}

}  // namespace stackwire::http::api
