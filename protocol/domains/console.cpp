// https://chromedevtools.github.io/devtools-protocol/v8/Runtime/
// DevTools' Console, in which stackwire says what to do and what went wrong. It runs no code.
#include <fmt/core.h>

#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace console {
namespace {

/// The one execution context. The Debugger domain's scripts name it too.
constexpr int kContextId = 1;

ResultText enable(MethodCall& call) {
  if (std::exchange(call.client.page.console_session, call.session.id) == call.session.id)
    return kDone;
  const Target& target = *call.session.target;
  call.emit("Runtime.executionContextCreated",
            {{"context",
              {{"id", kContextId},
               {"uniqueId", target.id},
               {"origin", ""},
               {"name", target.info().title},
               {"auxData", {{"isDefault", true}, {"frameId", target.id}}}}}});
  greet(call);
  return kDone;
}

// @cdp Runtime.evaluate: only what the user enters in the Console gets an answer.
ResultText evaluate(MethodCall& call) {
  if (call.params.text("objectGroup") == "console" &&
      !call.params.flag("throwOnSideEffect").value_or(false)) {
    constexpr const char* kAnswer =
        "stackwire is a profiler and runs no code. Press Record in the Performance panel.";
    return to_text({{"result", {{"type", "string"}, {"value", kAnswer}}}});
  }
  // The calibration of CPU throttling also goes to about:blank, and then runs a script there.
  if (!call.params.integer("contextId")) cancel_reload(call);
  throw ProtocolError(ErrorCode::server_error, "stackwire runs no code.");
}

ResultText isolate_id(MethodCall& call) { return to_text({{"id", call.session.target->id}}); }

constexpr std::array kMethods = {Method{"enable", enable}, Method{"evaluate", evaluate},
                                 Method{"getHeapUsage", heap_usage},
                                 Method{"getIsolateId", isolate_id}};
constexpr std::array<std::string_view, 2> kEvents = {"consoleAPICalled", "executionContextCreated"};

}  // namespace
}  // namespace console

constinit const Domain kRuntimeDomain{"Runtime", console::kMethods, console::kEvents,
                                      ServedOn::page};

Session& page_session(const MethodCall& call) {
  const std::optional<std::string>& id = call.client.page.console_session;
  return id ? call.client.sessions.at(*id) : call.session;
}

void say_in_console(const MethodCall& call, std::string_view type, std::string_view text) {
  if (!call.client.page.console_session) return;
  const std::chrono::duration<double, std::milli> now =
      std::chrono::system_clock::now().time_since_epoch();
  const Json message = {{"type", type},
                        {"args", Json::array({{{"type", "string"}, {"value", text}}})},
                        {"executionContextId", console::kContextId},
                        {"timestamp", now.count()}};
  call.client.outbox.emplace_back(
      page_session(call).event("Runtime.consoleAPICalled", to_text(message)));
}

void greet(const MethodCall& call) {
  const bool restarts = !restartable_sources(call).empty();
  say_in_console(
      call, "info",
      fmt::format(
          "stackwire is attached to {}\n"
          "Open the Performance panel, press Record, and then Stop.{}\n"
          "Its Memory checkbox plots {}, labelled \"JS heap\". In the Memory "
          "panel, choose \"Allocation sampling\".\n"
          "Warnings about a recording appear here.",
          call.session.target->info().title,
          restarts ? " \"Record and reload\" restarts the program, and records its start-up." : "",
          call.client.service.samples_memory ? "the live heap" : "resident memory"));
}

}  // namespace stackwire::cdp
