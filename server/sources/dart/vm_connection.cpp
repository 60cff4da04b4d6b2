#include "server/sources/dart/vm_connection.h"

#include <fmt/core.h>

namespace stackwire::remote {
namespace {

constexpr int kMaxRedirects = 3;

std::string service_path(std::string path) {
  if (path.ends_with("/ws")) return path;
  return path + (path.ends_with('/') ? "ws" : "/ws");
}

}  // namespace

/// Once the Dart Development Service (https://pub.dev/packages/dds) has attached, the VM answers
/// other clients with a redirect to it.
Rpc connect_to_vm(Address address) {
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    auto connection = std::make_unique<ClientSocket>(address);
    const std::optional<HttpReply> refusal = connection->upgrade(service_path(address.path));
    if (!refusal) return Rpc(std::move(connection), {{"jsonrpc", "2.0"}});
    const std::optional<Address> next = parse_address(refusal->location);
    if (refusal->status == 403) throw Refused("the token in the URL is wrong or missing");
    if (refusal->status / 100 != 3 || !next) {
      throw Refused(fmt::format("it is not a Dart VM service (HTTP {})", refusal->status));
    }
    // The redirect's host is ignored: stackwire connects only to a host that the operator named.
    address = {address.host, next->port, next->path, address.has_tls};
  }
  throw Refused("it redirects in a loop");
}

void set_pause_on_exit(Rpc& vm, const std::string& isolate_id, bool pause) {
  vm.send("setIsolatePauseMode", {{"isolateId", isolate_id}, {"shouldPauseOnExit", pause}});
}

void resume_if_at_exit(Rpc& vm, const std::string& isolate_id) {
  const Json isolate = {{"isolateId", isolate_id}};
  vm.send("getIsolatePauseEvent", isolate, [&vm, isolate](const RpcMessage& reply) {
    if (reply.body().value("kind", "") == "PauseExit")
      vm.send("resume", isolate, [](const RpcMessage&) {});
  });
}

}  // namespace stackwire::remote
