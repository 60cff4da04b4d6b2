#pragma once

#include <deque>
#include <map>
#include <variant>

#include "protocol/recording/recording.h"
#include "protocol/session/stream.h"

namespace stackwire::cdp {

struct TracingState {
  std::shared_ptr<Recording> recording;
  bool as_stream = false;
  bool compressed = false;
  /// Zero if the client wants no `Tracing.bufferUsage`.
  Duration report_every{};
  Timestamp next_report{};
};

struct ProfilerState {
  bool enabled = false;
  std::optional<Duration> interval;
  /// Null unless the session is profiling.
  std::shared_ptr<Recording> recording;
};

struct HeapSamplingState {
  /// Null if the recording could not start.
  std::shared_ptr<Recording> recording;
  std::string failure;
  Timestamp since;
  /// Whether the client wants all that was allocated, and not only what is still held.
  bool includes_freed = false;
};

struct DebuggerState {
  bool enabled = false;
  struct Script {
    std::string url;
    /// The build id of a binary built from this script, if its source may be downloaded.
    std::string build_id;
    /// Its `source_fingerprint` in the latest recording, or empty.
    std::string fingerprint;
  };
  /// The scripts of this session's recordings, by id.
  std::map<std::int32_t, Script> scripts;
};

/// A client's attachment to one target. A connection has one with an empty id, and the Target
/// domain can add more.
struct Session {
  std::string id;
  const Target* target = nullptr;
  /// Whether the client treats this session as the browser rather than as a page.
  bool is_browser = false;
  /// Whether the session is already detached, and exists only to reject requests still in flight.
  bool is_placeholder = false;
  std::optional<TracingState> tracing;
  ProfilerState profiler;
  std::optional<HeapSamplingState> heap_sampling;
  DebuggerState debugger;

  /// A whole event message. `params` is JSON text.
  [[nodiscard]] std::string event(std::string_view method, std::string_view params) const;
  /// Moves the session's unfinished recordings to the end of `recordings`.
  void give_up_recordings(std::vector<std::shared_ptr<Recording>>& recordings);
};

/// Messages that are made one at a time, as they are sent.
struct MessageSeries {
  OutputGenerator messages;
  /// The effort of generating the next message.
  Effort effort = Effort::light;
};

/// The state of the simulated page that DevTools inspects.
struct PageState {
  /// The id of the session that has enabled the Runtime domain.
  std::optional<std::string> console_session;
  /// Whether the page is at about:blank, as it is just before "Record and reload" starts tracing.
  bool is_reloading = false;
  bool wants_slow_cpu = false;
  bool wants_slow_network = false;
};

/// The state of one connection.
struct Client {
  const Service& service;
  /// Whether the client connected to /devtools/browser.
  bool is_browser = false;
  bool discovers_targets = false;
  bool attaches_targets = false;
  PageState page;
  std::map<std::string, Session, std::less<>> sessions;
  std::map<std::string, IoStream, std::less<>> streams;
  std::deque<std::variant<std::string, MessageSeries>> outbox;
};

/// Takes the profile of a recording that was asked to stop, and gives it to `Service::on_recorded`.
std::shared_ptr<const Profile> take_and_keep(const Service& service, Recording& recording,
                                             bool abandoned = false);

/// Stops recordings that their client has abandoned. The returned work archives them.
DeferredWork abandon(const Service& service, std::vector<std::shared_ptr<Recording>> recordings);

}  // namespace stackwire::cdp
