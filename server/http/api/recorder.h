#pragma once

#include <map>

#include "profile/base/mutex.h"
#include "protocol/recording/recording.h"
#include "server/archive/archive.h"
#include "server/http/exchange/exchange.h"

namespace stackwire::http::api {

/// Starts and stops recordings for HTTP requests. No method waits for a source: each returns a
/// `Postponed` that ends in the callback. Refusals are thrown as `Failure`. Thread-safe.
class Recorder {
 public:
  struct Activity {
    Duration elapsed{};
    AskedInterval interval;
    std::size_t samples = 0;
  };
  /// `cut_short` says that the client left, or the server is stopping.
  using Deliver = std::function<Response(std::shared_ptr<const Profile>, bool cut_short)>;

  Recorder(const Service& service, Archive& archive) : service_(service), archive_(archive) {}
  /// Saves what is still being recorded, if there is a folder for it.
  ~Recorder();

  /// Starts a recording that a later request stops. A target can have only one. It belongs to no
  /// connection, so the page can be closed and reopened meanwhile.
  Postponed start(const Target& target, AskedInterval interval,
                  std::function<Response()> on_started);
  Postponed stop(const Target& target, std::function<Response(const RecordingSummary&)> on_kept);
  /// Records for a fixed time within one request. The number of these per target is limited.
  Postponed record_for(const Target& target, AskedInterval interval, Duration length,
                       Deliver deliver, Purpose purpose = Purpose::any);

  /// The activity of the recording that `start` began. Returns nothing before the start and after
  /// `stop`.
  [[nodiscard]] std::optional<Activity> activity(const Target& target) const;
  /// The samples of that recording so far. Concurrent views share one copy, which is refreshed
  /// after half a second, or after five times as long as copying took.
  [[nodiscard]] std::shared_ptr<const Profile> so_far(const Target& target) const;
  [[nodiscard]] Effort effort_so_far(const Target& target) const;
  /// Whether `stop` was called, and the recording is not in the archive yet.
  [[nodiscard]] bool is_stopping(const Target& target) const;
  /// The id of the recording that `stop` archived. It is empty before that, and after the next
  /// `start`.
  [[nodiscard]] std::string last_kept(const Target& target) const;

 private:
  struct Preview {
    Mutex mutex;
    std::shared_ptr<const Profile> profile STACKWIRE_GUARDED_BY(mutex);
    Timestamp stale_at STACKWIRE_GUARDED_BY(mutex);
  };
  struct Running {
    AskedInterval interval;
    Timestamp since;
    /// Null while its sources are starting.
    std::shared_ptr<Recording> recording;
    std::shared_ptr<Preview> preview = std::make_shared<Preview>();
  };
  /// Recordings that belong to requests in progress. Each pointer expires when its request ends.
  using HeldByRequests = std::vector<std::weak_ptr<const void>>;

  /// Nothing unless `start` has begun a recording of the target.
  [[nodiscard]] std::optional<Running> running(const Target& target) const;

  const Service& service_;
  Archive& archive_;
  mutable Mutex mutex_;
  /// The four maps below are keyed by target id.
  std::map<std::string, Running> running_ STACKWIRE_GUARDED_BY(mutex_);
  std::map<std::string, HeldByRequests> stopping_ STACKWIRE_GUARDED_BY(mutex_);
  std::map<std::string, HeldByRequests> timed_ STACKWIRE_GUARDED_BY(mutex_);
  std::map<std::string, std::string> last_kept_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire::http::api
