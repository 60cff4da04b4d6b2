#include "server/sources/remote/remote_source.h"

#include <fmt/core.h>

#include <atomic>
#include <nlohmann/json.hpp>

#include "profile/base/mutex.h"

namespace stackwire::remote {
namespace {

constexpr Duration kRetryEvery = std::chrono::milliseconds(200);
constexpr Duration kRetryRefusalEvery = std::chrono::seconds(2);
/// How often events are read. An isolate or a process that is exiting is held until its samples are
/// fetched, so this is short.
constexpr Duration kReadEventsEvery = std::chrono::milliseconds(20);

class RemoteSource final : public Source {
 public:
  RemoteSource(const Address& address, RuntimeKind runtime, Log log)
      : authority_(address.authority()),
        runtime_(std::move(runtime)),
        log_(std::move(log)),
        program_(runtime_.name) {
    pending_.begin_run(title());
  }

  SourceInfo info() const override {
    return {title(), fmt::format("stackwire://{}/{}", runtime_.kind, authority_), runtime_.kind};
  }
  bool ended() const override { return false; }
  Presence presence() const override { return presence_; }
  Duration poll_every() override { return kReadEventsEvery; }

  void stand_by() override {
    guarded(&Attachment::stand_by);
    attach_if_due();
  }

  void start(const SamplingRequest& request) override {
    guarded(&Attachment::stand_by);
    interval_ = request.interval();
    absent_since_ = monotonic_now();
    exited_ = false;
    next_attempt_ = {};
    if (attachment_) guarded([&](Attachment& attachment) { begin_sampling(attachment); });
    attach_if_due();
  }

  void poll(ProfileBuilder& batch) override {
    guarded(&Attachment::poll);
    attach_if_due();
    pending_.hand_over(batch);
  }

  void flush(ProfileBuilder& batch) override { deliver(&Attachment::flush, batch); }

  void stop(ProfileBuilder& batch) override {
    deliver(&Attachment::stop, batch);
    interval_.reset();
    sampling_ = false;
  }

 private:
  std::string title() const {
    const MutexLock lock(mutex_);
    return fmt::format("{} at {}", program_, authority_);
  }

  void deliver(void (Attachment::*step)(), ProfileBuilder& batch) {
    if (!attachment_ && !exited_) {
      pending_.lose(loss::kSourceAbsent, "not attached: " + detach_reason_,
                    {absent_since_, monotonic_now()});
    }
    guarded(step);
    if (attachment_) pending_.state_clock();
    pending_.hand_over(batch);
  }

  void begin_sampling(Attachment& attachment) {
    attachment.start(*interval_);
    sampling_ = true;
  }

  void attach_if_due() {
    if (attachment_ || monotonic_now() < next_attempt_) return;
    attempt([this] {
      pending_.begin_run(title());
      AttachedProgram attached = runtime_.attach(pending_);
      attachment_ = std::move(attached.attachment);
      {
        const MutexLock lock(mutex_);
        program_ = std::move(attached.program);
      }
      pending_.set_title(title());
      if (interval_) {
        begin_sampling(*attachment_);
        pending_.mark("not attached", {absent_since_, monotonic_now()});
      }
      log_(LogLevel::info, "attached to " + title());
      detach_reason_.clear();
      exited_ = false;
      presence_ = Presence::attached;
    });
  }

  template <class Step>
  void guarded(Step step) {
    if (attachment_) attempt([&] { std::invoke(step, *attachment_); });
  }

  void attempt(const std::function<void()>& step) {
    try {
      step();
    } catch (const Exited& exit) {
      exited_ = true;
      detach(exit.what(), Presence::gone);
    } catch (const Refused& refusal) {
      detach(refusal.what(), Presence::refused);
    } catch (const nlohmann::json::exception& error) {
      detach(fmt::format("its answer is invalid: {}", error.what()), Presence::gone);
    } catch (const std::exception& error) {
      detach(error.what(), Presence::gone);
    }
  }

  void detach(const std::string& cause, Presence presence) {
    attachment_.reset();
    if (std::exchange(sampling_, false)) {
      absent_since_ = monotonic_now();
      pending_.state_clock();
      if (exited_) {
        pending_.mark(cause, PendingSamples::instant());
      } else {
        pending_.lose(loss::kSourceFailed, cause);
      }
    }
    const bool refused = presence == Presence::refused;
    const bool was_there = presence_ == Presence::attached || presence_ == Presence::gone;
    next_attempt_ = monotonic_now() + (refused ? kRetryRefusalEvery : kRetryEvery);
    if (refused && cause != detach_reason_) {
      log_(LogLevel::error,
           fmt::format("cannot record {}: {}. {}", title(), cause, runtime_.advice));
    } else if (presence_ == Presence::attached) {
      log_(LogLevel::info, fmt::format("detached from {}: {}. Waiting for it.", title(), cause));
    } else if (!was_there && cause != detach_reason_) {
      log_(LogLevel::info, fmt::format("waiting for {}: {}. {}", title(), cause, runtime_.advice));
    }
    detach_reason_ = cause;
    presence_ = refused || was_there ? presence : Presence::awaited;
  }

  std::string authority_;
  RuntimeKind runtime_;
  Log log_;
  mutable Mutex mutex_;
  /// `info` reads it from other threads. The members below belong to the source's thread.
  std::string program_ STACKWIRE_GUARDED_BY(mutex_);
  std::atomic<Presence> presence_ = Presence::awaited;

  PendingSamples pending_;
  std::unique_ptr<Attachment> attachment_;
  /// Set from `start` to `stop`, attached or not.
  std::optional<Duration> interval_;
  bool sampling_ = false;
  /// Whether the program ended in this recording with nothing lost.
  bool exited_ = false;
  /// The reason why the source is not attached.
  std::string detach_reason_;
  Timestamp absent_since_;
  Timestamp next_attempt_;
};

}  // namespace

std::unique_ptr<Source> remote_source(const Address& address, RuntimeKind runtime, Log log) {
  return std::make_unique<RemoteSource>(address, std::move(runtime), std::move(log));
}

}  // namespace stackwire::remote
