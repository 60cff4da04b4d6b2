#pragma once

#include <deque>
#include <map>
#include <variant>

#include "protocol/session/client_recording.h"
#include "protocol/session/stream.h"

namespace stackwire::cdp {

struct TracingState {
  ClientRecording recording;
  bool as_stream = false;
  bool compressed = false;
  /// Zero if the client wants no `Tracing.bufferUsage`.
  Duration report_every{};
  Timestamp next_report{};
};

struct ProfilerState {
  bool enabled = false;
  std::optional<Duration> interval;
  std::optional<ClientRecording> recording;
};

struct DebuggerState {
  bool enabled = false;
  /// The URL of each script in this session's recordings whose text may be served.
  std::map<std::int32_t, std::string> scripts;
};

/// A client's attachment to one target. A connection has one with an empty id, and a browser
/// connection can add more.
struct Session {
  std::string id;
  const Target* target = nullptr;
  /// Whether the client sees it as the browser, and not as the target's page.
  bool is_browser = false;
  std::optional<TracingState> tracing;
  ProfilerState profiler;
  DebuggerState debugger;

  /// A whole event message. `params` is JSON text.
  [[nodiscard]] std::string event(std::string_view method, std::string_view params) const;
};

/// All that one connection holds.
struct Client {
  const Service& service;
  /// Whether it came to /devtools/browser.
  bool is_browser = false;
  bool discovers_targets = false;
  bool attaches_targets = false;
  std::map<std::string, Session, std::less<>> sessions;
  std::map<std::string, Stream, std::less<>> streams;
  /// A message, or a writer whose every piece is one.
  std::deque<std::variant<std::string, OutputGenerator>> outbox;
};

}  // namespace stackwire::cdp
