#include "server/sources/dart/vm_session.h"
#include "server/sources/remote/remote_source.h"
#include "server/sources/runtime_sources.h"

namespace stackwire::remote {

std::unique_ptr<Source> dart_source(const Address& address, std::vector<std::string> user_tags,
                                    bool reads_heap, Log log) {
  RuntimeKind runtime{
      .kind = "dart",
      .name = "Dart",
      .advice =
          "Start it with dart --enable-vm-service or flutter run --profile, and give the whole URL "
          "of the VM service that it prints.",
      .attach = [address, reads_heap, user_tags = std::move(user_tags)](PendingSamples& pending) {
        auto session = std::make_unique<VmSession>(address, user_tags, reads_heap, pending);
        std::string program = session->program();
        return AttachedProgram{std::move(session), std::move(program)};
      }};
  return remote_source(address, std::move(runtime), std::move(log));
}

}  // namespace stackwire::remote
