#pragma once

#include <map>

#include "protocol/recording/recording.h"
#include "server/archive/archive.h"

namespace stackwire::http::api {

/// The recordings that one request starts and another stops: at most one of each target. They
/// belong to no connection, so a page can be closed and opened again meanwhile. Thread-safe.
class Recorder {
 public:
  struct Progress {
    Duration elapsed{};
    Duration interval{};
    std::size_t samples = 0;
  };

  Recorder(const Service& service, Archive& archive) : service_(service), archive_(archive) {}
  /// Saves what is still being recorded, if there is a folder for it.
  ~Recorder();

  /// These three throw `Failure`.
  void start(const Target& target, Duration interval);
  RecordingSummary stop(const Target& target);
  /// A recording that the caller ends. Only so many can exist at once.
  std::shared_ptr<Recording> lend(const Target& target, Duration interval);

  [[nodiscard]] std::optional<Progress> progress(const Target& target) const;

 private:
  struct Running {
    std::function<SourceInfo()> info;
    Duration interval{};
    Timestamp since;
    /// Null while its sources are starting.
    std::unique_ptr<Recording> recording;
  };

  std::unique_ptr<Recording> begin(const Target& target, Duration interval) const;
  RecordingSummary keep(Running& running, std::string origin);

  const Service& service_;
  Archive& archive_;
  mutable std::mutex mutex_;
  std::map<std::string, Running> running_;
  std::vector<std::weak_ptr<void>> lent_;
};

}  // namespace stackwire::http::api
