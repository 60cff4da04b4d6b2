// Node.js and Deno do not exit while a debugger is connected. The kernel closes the connection of a
// stackwire that is killed, and the watchdog closes that of one that is suspended. It does so only
// when the runtime wants to exit, so that a suspension alone costs no samples.
#include "server/sources/remote/rpc.h"
#include "server/sources/remote/watchdog.h"
#include "server/sources/runtime_sources.h"

namespace stackwire::remote {
namespace {

/// Node.js closes its port before it waits for its debuggers. A proxy answers with an error then.
bool node_wants_to_exit(const WatchedProcess& stackwire) {
  constexpr unsigned kFirstServerError = 500;
  while (stackwire.stays_suspended()) {
    if (ClientSocket(stackwire.runtime_address()).get("/json/version").status >= kFirstServerError)
      return true;
  }
  return false;
}

/// When its event loop ends, Deno destroys its JavaScript context, and nothing can be evaluated.
/// `Deno.exit` keeps the context, but it has dispatched `unload` before it waits.
bool deno_wants_to_exit(const WatchedProcess& stackwire) {
  const Address address = stackwire.runtime_address();
  auto connection = std::make_unique<ClientSocket>(address);
  if (connection->upgrade(address.path)) return true;
  Rpc deno(std::move(connection));
  while (stackwire.stays_suspended()) {
    const RpcMessage reply = deno.call(
        "Runtime.evaluate", {{"expression", "globalThis[Symbol.for('Deno.isUnloadDispatched')]"}});
    if (reply.error || reply.body().value("/result/value"_json_pointer, false)) return true;
  }
  return false;
}

bool wants_to_exit(const WatchedProcess& stackwire) {
  try {
    return stackwire.config().at("runtime") == "deno" ? deno_wants_to_exit(stackwire)
                                                      : node_wants_to_exit(stackwire);
  } catch (const NoAnswer&) {
    return false;  // It is blocked in a system call, or suspended too.
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

void watch_node_or_deno(const WatchedProcess& stackwire) {
  while (stackwire.wait_for_suspension()) {
    if (!wants_to_exit(stackwire)) continue;
    WatchedProcess::hang_up();
    return;
  }
}

}  // namespace stackwire::remote
