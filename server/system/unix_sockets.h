#pragma once

#include <sys/socket.h>

#include "server/system/descriptor.h"

/// Unix stream sockets that never block. An address with a leading `@` is an abstract name.
namespace stackwire {

/// Throws `Error`.
Descriptor listen_at(std::string_view address);
/// Returns an invalid descriptor if nothing listens there.
Descriptor connect_to(std::string_view address);
/// Returns an invalid descriptor if no connection is waiting.
Descriptor accept_connection(const Descriptor& listener);
/// The process at the other end, as it was when it connected or began to listen.
ucred peer_of(const Descriptor& socket);

}  // namespace stackwire
