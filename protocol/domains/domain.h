#pragma once

#include <span>

#include "protocol/session/message.h"
#include "protocol/session/session.h"

namespace stackwire::cdp {

/// The JSON text of a reply's `result`.
using ResultText = std::string;
inline constexpr const char* kDone = "{}";

/// One request, as its handler sees it.
struct MethodCall {
  Client& client;
  Session& session;
  Params params;
  /// Messages that follow the reply.
  std::optional<MessageSeries> afterwards;
  /// Set by `defer`, as is `result`.
  std::optional<DeferredWork> deferred;
  ResultText result;

  /// Sends an event ahead of the reply.
  void emit(std::string_view method, const Json& event_params) const {
    client.outbox.emplace_back(session.event(method, to_text(event_params)));
  }

  /// A handler must be quick. One that has to wait for sources, or to go through a profile, returns
  /// this instead of a result. The reply is then what `rest` returns or throws.
  ResultText defer(SourceWait sources, std::function<Effort()> effort,
                   std::function<ResultText()> rest) {
    deferred = DeferredWork{std::move(sources), std::move(effort),
                            [this, rest = std::move(rest)] { result = rest(); }};
    return {};
  }
  ResultText defer(Effort effort, std::function<ResultText()> rest) {
    return defer(SourceWait(), [effort] { return effort; }, std::move(rest));
  }
  /// The same for work that has no result.
  ResultText defer(DeferredWork work) {
    deferred = std::move(work);
    return kDone;
  }
};

/// A handler returns its result or throws, so a request gets exactly one reply.
struct Method {
  std::string_view name;
  ResultText (*handle)(MethodCall&);
};

struct Domain {
  std::string_view name;
  std::span<const Method> methods;
  std::span<const std::string_view> events;
  /// Whether it is served only on the browser connection, which puppeteer and Playwright use.
  /// DevTools' Performance panel connects to a page, calls these methods too, and stalls if they
  /// succeed there.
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
void offer_scripts(MethodCall& call, const Profile& profile);
/// Thins the profile to what DevTools' Performance panel can draw, and logs it if that was needed.
std::shared_ptr<const Profile> fit_to_panel(MethodCall& call,
                                            const std::shared_ptr<const Profile>& whole);
/// Defers the call until the session's target is being recorded, and then calls `on_started`.
ResultText start_recording(MethodCall& call, Duration interval,
                           std::function<void(std::shared_ptr<Recording>)> on_started);
/// Defers the call until the recording has stopped and is kept. `deliver` gives the call's result.
ResultText stop_recording(MethodCall& call, const std::shared_ptr<Recording>& recording,
                          std::function<ResultText(std::shared_ptr<const Profile>)> deliver);

}  // namespace stackwire::cdp
