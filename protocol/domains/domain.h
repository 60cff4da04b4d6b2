#pragma once

#include <span>

#include "protocol/session/message.h"
#include "protocol/session/session.h"

namespace stackwire::cdp {

/// One request, as its handler sees it.
struct Call {
  Client& client;
  Session& session;
  Params params;
  /// Messages that follow the reply.
  std::optional<OutputGenerator> afterwards;

  /// Sends an event ahead of the reply.
  void emit(std::string_view method, const Json& event_params) const {
    client.outbox.emplace_back(session.event(method, to_text(event_params)));
  }
};

/// The JSON text of a reply's `result`.
using Result = std::string;
inline constexpr const char* kDone = "{}";

/// A handler returns its result or throws, so a request gets exactly one reply.
struct Method {
  std::string_view name;
  Result (*handle)(Call&);
};

struct Domain {
  std::string_view name;
  std::span<const Method> methods;
  std::span<const std::string_view> events;
  /// The Performance panel calls these methods too, and stalls if they succeed. It connects to a
  /// page, so they are served only on the browser connection that puppeteer and Playwright use.
  bool browser_only = false;
};

extern const Domain kTracingDomain;
extern const Domain kIoDomain;
extern const Domain kProfilerDomain;
extern const Domain kDebuggerDomain;
extern const Domain kTargetDomain;
/// What puppeteer and Playwright call on any browser before they let a script trace it.
std::span<const Domain> browser_domains();

/// The next `Tracing.bufferUsage` of a session that is tracing.
std::string buffer_usage_event(const Session& session, std::size_t max_rows);
/// Makes the sources of a finished recording available to the Debugger domain.
void offer_scripts(Call& call, const Profile& profile);
/// The profile for a client that draws it whole, as DevTools' panel does. Logs any thinning.
std::shared_ptr<const Profile> fit_to_panel(Call& call,
                                            const std::shared_ptr<const Profile>& whole);
/// Logs why a recording did not start, since not every client shows it.
ClientRecording start_recording(Call& call, Duration interval);

}  // namespace stackwire::cdp
