#pragma once

#include <atomic>
#include <condition_variable>
#include <map>

#include "profile/base/mutex.h"
#include "protocol/recording/source.h"
#include "server/sources/dial_in/outbox.h"
#include "server/sources/remote/pending_samples.h"

namespace stackwire::dial_in {

/// How long a recording waits for the reply to a flush or a stop.
inline constexpr Duration kReplyTimeout = std::chrono::seconds(10);

/// The source behind the target of a runtime that has dialled in. It outlives the connection, so
/// the samples stay, and a runtime that comes back during a recording joins it again.
class DialInSource final : public Source {
 public:
  [[nodiscard]] SourceInfo info() const override;
  [[nodiscard]] bool ended() const override { return false; }
  [[nodiscard]] Presence presence() const override { return presence_; }
  void start(const SamplingRequest& request) override;
  void poll(ProfileBuilder& batch) override;
  void flush(ProfileBuilder& batch) override;
  void stop(ProfileBuilder& batch) override;

  // The runtime's connection calls the methods below. They wait neither for the runtime nor for a
  // recording.

  /// The outbox is used until `detach`.
  void attach(Process process, Outbox& outbox);
  void detach(bool said_goodbye);
  /// `take_reply` and `take_batch` throw `Error` if the message arrives out of order.
  void take_reply(std::uint64_t id, Timestamp clock, const std::optional<std::string>& error);
  void take_batch(Batch batch);
  /// Counts a message that could not be read, and may have held samples.
  void lose_message(std::string_view cause);

  [[nodiscard]] Process process() const;

 private:
  enum class Stage : std::uint8_t {
    idle,
    starting,  ///< This includes waiting for the runtime to reconnect during a recording.
    sampling,
    refused,  ///< The runtime answered the start request with an error.
  };
  struct SentRequest {
    std::string_view type;
    Timestamp sent;
  };

  std::uint64_t ask(std::string_view type) STACKWIRE_REQUIRES(mutex_);
  bool await(std::uint64_t id, Duration timeout) STACKWIRE_REQUIRES(mutex_);
  void collect(std::string_view request, ProfileBuilder& batch) STACKWIRE_REQUIRES(mutex_);

  /// `info` must not block, so it cannot take `mutex_`, which is held while a batch is copied.
  mutable Mutex process_mutex_;
  Process process_ STACKWIRE_GUARDED_BY(process_mutex_);
  std::atomic<Presence> presence_ = Presence::awaited;

  Mutex mutex_;
  std::condition_variable_any answered_;
  Outbox* outbox_ STACKWIRE_GUARDED_BY(mutex_) = nullptr;
  Stage stage_ STACKWIRE_GUARDED_BY(mutex_) = Stage::idle;
  Duration interval_ STACKWIRE_GUARDED_BY(mutex_){};
  std::uint64_t last_id_ STACKWIRE_GUARDED_BY(mutex_) = 0;
  std::uint64_t start_id_ STACKWIRE_GUARDED_BY(mutex_) = 0;
  std::map<std::uint64_t, SentRequest> unanswered_ STACKWIRE_GUARDED_BY(mutex_);
  std::string refusal_ STACKWIRE_GUARDED_BY(mutex_);
  remote::PendingSamples pending_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire::dial_in
