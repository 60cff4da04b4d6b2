#include "server/sources/dial_in/dial_in_source.h"

#include <nlohmann/json.hpp>

#include <fmt/core.h>

#include "profile/base/error.h"
#include "profile/render/json_writer.h"
#include "protocol/recording/sampler.h"

namespace stackwire::dial_in {
namespace {

constexpr DiagnosticKind kMessageLeftOut{"message_left_out", "{}: a message was ignored: {}."};

/// Only a runtime that has stopped reading leaves this many requests open. The oldest are dropped.
constexpr std::size_t kMaxUnanswered = 64;

}  // namespace

Process DialInSource::process() const {
  const MutexLock lock(process_mutex_);
  return process_;
}

SourceInfo DialInSource::info() const {
  const Process now = process();
  return {now.name, fmt::format("runtime://{}/", now.pid), "neutral"};
}

std::uint64_t DialInSource::ask(std::string_view type) {
  const std::uint64_t id = ++last_id_;
  if (outbox_ == nullptr) return id;
  if (unanswered_.size() == kMaxUnanswered) unanswered_.erase(unanswered_.begin());
  unanswered_[id] = {type, monotonic_now()};
  OrderedJson request = {{"type", type}, {"id", id}};
  if (type == "start") request["interval"] = to_microseconds(interval_);
  outbox_->push(json_text(request));
  return id;
}

bool DialInSource::await(std::uint64_t id, Duration timeout) {
  return answered_.wait_for(mutex_, timeout,
                            [&]() STACKWIRE_REQUIRES(mutex_) { return !unanswered_.contains(id); });
}

void DialInSource::start(const SamplingRequest& request) {
  const MutexLock lock(mutex_);
  ProfileBuilder earlier;
  pending_.hand_over(earlier);
  interval_ = request.interval();
  stage_ = Stage::starting;
  start_id_ = ask("start");
  // A runtime that misses this timeout joins the recording when it does answer.
  await(start_id_, kStartTimeout);
  if (stage_ != Stage::refused) return;
  stage_ = Stage::idle;
  throw Error(fmt::format("{}: {}", process().name, refusal_));
}

void DialInSource::poll(ProfileBuilder& batch) {
  const MutexLock lock(mutex_);
  if (stage_ == Stage::sampling && unanswered_.empty()) ask("flush");
  pending_.hand_over(batch);
}

void DialInSource::collect(std::string_view request, ProfileBuilder& batch) {
  if (stage_ != Stage::refused && !await(ask(request), kReplyTimeout)) {
    pending_.lose(loss::kSourceFailed, fmt::format("it did not answer the {} in {} s", request,
                                                   kReplyTimeout / std::chrono::seconds(1)));
  }
  if (stage_ == Stage::sampling) pending_.state_clock();
  pending_.hand_over(batch);
}

void DialInSource::flush(ProfileBuilder& batch) {
  const MutexLock lock(mutex_);
  collect("flush", batch);
}

void DialInSource::stop(ProfileBuilder& batch) {
  const MutexLock lock(mutex_);
  collect("stop", batch);
  stage_ = Stage::idle;
}

void DialInSource::attach(Process process, Outbox& outbox) {
  const MutexLock lock(mutex_);
  pending_.begin_run(process.name);
  {
    const MutexLock naming(process_mutex_);
    process_ = std::move(process);
  }
  outbox_ = &outbox;
  presence_ = Presence::attached;
  if (stage_ == Stage::starting) start_id_ = ask("start");
}

void DialInSource::detach(bool said_goodbye) {
  const MutexLock lock(mutex_);
  if (stage_ == Stage::sampling) {
    pending_.state_clock();
    if (said_goodbye) {
      pending_.mark("it has left", remote::PendingSamples::instant());
    } else {
      pending_.lose(loss::kSourceFailed, "the connection was lost");
    }
  }
  if (stage_ != Stage::idle) stage_ = Stage::starting;
  outbox_ = nullptr;
  unanswered_.clear();
  presence_ = Presence::gone;
  answered_.notify_all();
}

void DialInSource::take_reply(std::uint64_t id, Timestamp clock,
                              const std::optional<std::string>& error) {
  const Timestamp received = monotonic_now();
  const MutexLock lock(mutex_);
  const auto answered = unanswered_.extract(id);
  if (!answered) throw Error(fmt::format("id: no request {} is waiting for a reply", id));
  const SentRequest& request = answered.mapped();
  pending_.clock().observe({clock, clock}, {request.sent, received});
  if (id == start_id_ && stage_ == Stage::starting) {
    stage_ = error ? Stage::refused : Stage::sampling;
  }
  if (error && stage_ != Stage::idle) {
    refusal_ = fmt::format("it could not {}: {}", request.type, *error);
    pending_.lose(loss::kSourceFailed, refusal_);
  }
  answered_.notify_all();
}

void DialInSource::take_batch(Batch batch) {
  const MutexLock lock(mutex_);
  if (stage_ != Stage::sampling) {
    throw Error("a batch must come after the reply to start, and before the reply to stop");
  }
  for (Process& own : batch.processes) own = process();
  for (Thread& thread : batch.threads) thread.nominal_period = interval_;
  pending_.add(batch);
}

void DialInSource::lose_message(std::string_view cause) {
  const MutexLock lock(mutex_);
  if (stage_ == Stage::idle) return;
  ProfileBuilder lost;
  lost.lose(loss::kBadRecord);
  pending_.add(lost.draft());
  pending_.warn(kMessageLeftOut, cause);
}

}  // namespace stackwire::dial_in
