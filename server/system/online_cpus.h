#pragma once

#include <set>

#include "server/system/procfs.h"

namespace stackwire {

/// Reads a list such as "0-3,8".
std::set<int> parse_cpu_list(std::string_view text);

/// Lists the CPUs that are online. A virtual machine may have hundreds of empty hot-plug slots,
/// which `get_nprocs_conf` counts too.
class OnlineCpus {
 public:
  /// The list always includes the CPUs that `pid` may run on.
  explicit OnlineCpus(int pid) : pid_(pid) {}

  /// Takes a few microseconds, so it can be polled.
  std::set<int> read();

 private:
  int pid_;
  procfs::PolledFile list_{"/sys/devices/system/cpu/online"};
};

}  // namespace stackwire
