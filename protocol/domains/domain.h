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

  /// Defers the rest of a handler. Handlers must be quick, so one that waits for sources or
  /// processes a profile returns this instead of a result. The reply is then what `rest` returns or
  /// throws.
  ResultText defer(SourceWait sources, std::function<Effort()> effort,
                   std::function<ResultText()> rest) {
    deferred = DeferredWork{std::move(sources), std::move(effort),
                            [this, rest = std::move(rest)] { result = rest(); }};
    return {};
  }
  ResultText defer(Effort effort, std::function<ResultText()> rest) {
    return defer(SourceWait(), [effort] { return effort; }, std::move(rest));
  }
  /// Defers work that has no result.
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

/// The handler of a method that only has to succeed.
inline ResultText accept(MethodCall& /*call*/) { return kDone; }

/// puppeteer and Playwright use the browser connection, and DevTools uses a target's own. They call
/// some of the same methods, and need different answers.
enum class ServedOn : std::uint8_t { both, browser, page };

struct Domain {
  std::string_view name;
  std::span<const Method> methods;
  std::span<const std::string_view> events;
  ServedOn served_on = ServedOn::both;
};

extern const Domain kTracingDomain;
extern const Domain kIoDomain;
extern const Domain kProfilerDomain;
extern const Domain kDebuggerDomain;
extern const Domain kTargetDomain;
extern const Domain kTabDomain;
extern const Domain kPageDomain;
extern const Domain kDomDomain;
extern const Domain kRuntimeDomain;
extern const Domain kEmulationDomain;
extern const Domain kNetworkDomain;
extern const Domain kHeapProfilerDomain;
/// The domains that puppeteer and Playwright call on any browser before a script can trace it.
std::span<const Domain> browser_domains();

/// The session that has the page's Console and sources. When DevTools attaches to a tab, this is
/// not the session that traces.
Session& page_session(const MethodCall& call);
/// Shows a message, if the client has a Console. `type` is "info", "warning" or "error".
void say_in_console(const MethodCall& call, std::string_view type, std::string_view text);
/// Prints the program's name and brief instructions in the Console.
void greet(const MethodCall& call);
/// Brings the page back from about:blank, if "Record and reload" has left it there.
void cancel_reload(const MethodCall& call);
/// Throws `ProtocolError` if DevTools has throttling on, because it would mislabel the recording.
void check_not_throttled(const PageState& page);
/// The sources of the session's target that stackwire launched, and so can restart.
std::vector<std::shared_ptr<Sampler>> restartable_sources(const MethodCall& call);

/// The handler of `Runtime.getHeapUsage`.
ResultText heap_usage(MethodCall& call);
/// Converts a recording to the JSON of a `SamplingHeapProfile`. If `is_live`, the recording was
/// started with `state`. Otherwise it comes from a file.
std::string sampling_heap_profile(const Profile& profile, const HeapSamplingState& state,
                                  bool is_live, Wording wording);
/// A `SamplingHeapProfile` with a single row that shows `sentence`.
std::string heap_profile_saying(std::string_view sentence);

/// The next `Tracing.bufferUsage` of a session that is tracing.
std::string buffer_usage_event(const Session& session, std::size_t max_rows);
/// Makes the sources of a finished recording available to the Debugger domain.
void offer_scripts(MethodCall& call, const Profile& profile);
/// Downsamples the profile to what DevTools' Performance panel can draw, and logs if it had to. The
/// result's warnings go to the Console.
std::shared_ptr<const Profile> fit_to_panel(MethodCall& call,
                                            const std::shared_ptr<const Profile>& whole);
/// Defers the call until the session's target is being recorded, and then calls `on_started`.
/// During "Record and reload", it restarts the target's command.
ResultText start_recording(MethodCall& call, AskedInterval interval,
                           std::function<void(std::shared_ptr<Recording>)> on_started);
/// Defers the call until the recording has stopped and is archived. `deliver` gives the call's
/// result.
ResultText stop_recording(MethodCall& call, const std::shared_ptr<Recording>& recording,
                          std::function<ResultText(std::shared_ptr<const Profile>)> deliver);

}  // namespace stackwire::cdp
