#pragma once

#include "server/sources/remote/rpc.h"

namespace stackwire::remote {

/// Connects to the service of a Dart VM, at the address that the VM printed. Throws `Error`.
Rpc connect_to_vm(Address address);

/// The two functions below send their request without waiting for the reply.
void set_pause_on_exit(Rpc& vm, const std::string& isolate_id, bool pause);
void resume_if_at_exit(Rpc& vm, const std::string& isolate_id);

}  // namespace stackwire::remote
