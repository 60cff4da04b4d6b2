#include <fmt/core.h>

#include "server/sources/dart/vm_session.h"
#include "server/sources/remote/remote_source.h"
#include "server/sources/runtime_sources.h"

namespace stackwire::remote {
namespace {

constexpr int kMaxRedirects = 3;

std::string service_path(std::string path) {
  if (path.ends_with("/ws")) return path;
  return path + (path.ends_with('/') ? "ws" : "/ws");
}

/// Once the Dart Development Service (https://pub.dev/packages/dds) has attached, the VM answers
/// other clients with a redirect to it.
std::unique_ptr<ClientSocket> connect_to_vm(Address address) {
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    auto connection = std::make_unique<ClientSocket>(address);
    const std::optional<HttpReply> refusal = connection->upgrade(service_path(address.path));
    if (!refusal) return connection;
    const std::optional<Address> next = parse_address(refusal->location);
    if (refusal->status == 403) throw Refused("the token in the URL is wrong or missing");
    if (refusal->status / 100 != 3 || !next) {
      throw Refused(fmt::format("it is not a Dart VM service (HTTP {})", refusal->status));
    }
    // The redirect's host is ignored: stackwire connects only to a host that the operator named.
    address = {address.host, next->port, next->path, address.has_tls};
  }
  throw Refused("it redirects in a circle");
}

}  // namespace

std::unique_ptr<Source> dart_source(const Address& address, std::vector<std::string> user_tags,
                                    Log log) {
  RuntimeKind runtime{
      .kind = "dart",
      .name = "Dart",
      .advice =
          "Start it with dart --enable-vm-service or flutter run --profile, and give the whole URL "
          "of the VM service that it prints.",
      .attach = [address, user_tags = std::move(user_tags)](PendingSamples& pending) {
        auto session = std::make_unique<VmSession>(connect_to_vm(address), user_tags, pending);
        std::string program = session->program();
        return AttachedProgram{std::move(session), std::move(program)};
      }};
  return remote_source(address, std::move(runtime), std::move(log));
}

}  // namespace stackwire::remote
