// What the watchdog does for a Dart VM whose isolates stackwire has told to pause at their exit.
#include <thread>

#include "server/sources/dart/vm_connection.h"
#include "server/sources/remote/watchdog.h"
#include "server/sources/runtime_sources.h"

namespace stackwire::remote {
namespace {

/// Throws `Error` if another VM has taken the port.
Json isolates_of(Rpc& vm, const WatchedProcess& stackwire) {
  Json description = vm.call("getVM").body();
  if (description["pid"] != stackwire.config().at("pid")) throw Error("it is another VM");
  return description.at("isolates");
}

/// Resumes exiting isolates but leaves the VM's settings, so the recording continues when stackwire
/// is resumed.
void resume_isolates_while_suspended(const WatchedProcess& stackwire) {
  Rpc vm = connect_to_vm(stackwire.runtime_address());
  vm.call("streamListen", {{"streamId", "Debug"}});
  for (const Json& isolate : isolates_of(vm, stackwire)) resume_if_at_exit(vm, isolate.at("id"));
  vm.on_event([&vm](const RpcMessage& message) {
    const Json event = message.body().value("event", Json::object());
    if (event.value("kind", "") == "PauseExit")
      vm.send("resume", {{"isolateId", event.at("isolate").at("id")}});
  });
  while (stackwire.stays_suspended()) vm.handle_events();
}

void restore_vm(const WatchedProcess& stackwire) {
  Rpc vm = connect_to_vm(stackwire.runtime_address());
  isolates_of(vm, stackwire);
  // The second round catches stackwire's last requests, and the isolates that were just starting.
  for (const int pause_ms : {0, 300}) {
    std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
    for (const Json& step : stackwire.config().at("undo"))
      vm.call(step.at("method").get<std::string>(), step.at("params"));
    if (!stackwire.config().at("pauses")) continue;
    for (const Json& isolate : isolates_of(vm, stackwire)) {
      set_pause_on_exit(vm, isolate.at("id"), false);
      resume_if_at_exit(vm, isolate.at("id"));
    }
  }
  vm.wait([&vm] { return vm.all_answered(); });
}

}  // namespace

void watch_dart(const WatchedProcess& stackwire) {
  while (stackwire.wait_for_suspension()) {
    try {
      if (stackwire.config().at("pauses")) resume_isolates_while_suspended(stackwire);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the VM may be suspended too.
    }
  }
  // A VM that is suspended gets its settings back when it continues.
  while (true) {
    try {
      restore_vm(stackwire);
      return;
    } catch (const NoAnswer&) {  // NOLINT(bugprone-empty-catch)
    }
  }
}

}  // namespace stackwire::remote
