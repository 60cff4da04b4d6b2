#include "server/system/online_cpus.h"

#include <sched.h>

#include <algorithm>
#include <array>

#include "profile/base/scanning.h"

namespace stackwire {
namespace {

/// The largest CONFIG_NR_CPUS that Linux can be built with.
constexpr int kMaxCpus = 8192;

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

std::set<int> parse_cpu_list(std::string_view text) {
  std::set<int> cpus;
  for (std::string_view list = procfs::take_word(text); !list.empty();) {
    std::string_view range = take_until(list, ',');
    const std::optional<int> first = parse_number<int>(take_until(range, '-'));
    if (!first) break;
    const int last = std::min(parse_number<int>(range).value_or(*first), kMaxCpus - 1);
    for (int cpu = *first; cpu <= last; ++cpu) cpus.insert(cpu);
  }
  return cpus;
}

std::set<int> OnlineCpus::read() {
  std::set<int> cpus = parse_cpu_list(list_.read());
  // A chroot may have no /sys, and LXCFS renumbers the CPUs in it. An affinity mask has the
  // kernel's own numbers, and only CPUs that are online.
  add_affinity(pid_, cpus);
  add_affinity(0, cpus);
  return cpus;
}

}  // namespace stackwire
