#include "server/system/scheduling.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "profile/base/time.h"

namespace stackwire {

void wake_promptly() {
  prctl(PR_SET_TIMERSLACK, 1);
  // `struct sched_attr` of sched_setattr(2). From Linux 6.12, a thread that asks for a short slice
  // preempts those with longer ones. It needs no privilege, and earlier kernels ignore it.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime = Duration(std::chrono::microseconds(300)).count();
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

bool move_to_cpu(int cpu) {
  cpu_set_t only{};
  CPU_SET(cpu, &only);
  return sched_setaffinity(0, sizeof only, &only) == 0;
}

}  // namespace stackwire
