#include "server/system/online_cpus.h"

#include <sched.h>

#include <array>
#include <charconv>

namespace stackwire {
namespace {

/// The largest CONFIG_NR_CPUS that Linux can be built with.
constexpr int kMaxCpus = 8192;

/// Adds the CPUs of a list such as "0-3,8".
void add_list(std::string_view text, std::set<int>& cpus) {
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    int first = 0;
    std::from_chars_result parsed = std::from_chars(next, end, first);
    if (parsed.ec != std::errc{}) return;
    int last = first;
    if (parsed.ptr != end && *parsed.ptr == '-')
      parsed = std::from_chars(parsed.ptr + 1, end, last);
    for (int cpu = first; cpu <= last && cpu < kMaxCpus; ++cpu) cpus.insert(cpu);
    next = parsed.ptr == end ? end : parsed.ptr + 1;
  }
}

void add_affinity(int pid, std::set<int>& cpus) {
  std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE> mask{};
  if (sched_getaffinity(pid, sizeof mask, mask.data()) != 0) return;
  for (int cpu = 0, left = CPU_COUNT_S(sizeof mask, mask.data()); left > 0; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof mask, mask.data())) continue;
    cpus.insert(cpu);
    --left;
  }
}

}  // namespace

std::set<int> OnlineCpus::read() {
  std::set<int> cpus;
  add_list(list_.read(), cpus);
  // A chroot may have no /sys, and LXCFS renumbers the CPUs in it. An affinity mask has the
  // kernel's own numbers, and only CPUs that are online.
  add_affinity(pid_, cpus);
  add_affinity(0, cpus);
  return cpus;
}

}  // namespace stackwire
