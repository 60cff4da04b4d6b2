#pragma once

#include "server/files/program.h"
#include "server/sources/remote/address.h"

namespace stackwire::remote {

/// The runtime that listens at an address. Its user is known only if the address is loopback.
Program listening_program(const Address& address);

}  // namespace stackwire::remote
