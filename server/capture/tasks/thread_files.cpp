#include "server/capture/tasks/thread_files.h"

#include <fmt/core.h>

namespace stackwire::native {
namespace {

procfs::PolledFile thread_file(int pid, int tid, std::string_view name) {
  return procfs::PolledFile(fmt::format("/proc/{}/task/{}/{}", pid, tid, name));
}

}  // namespace

ThreadFiles::ThreadFiles(int pid, int tid)
    : schedstat_(thread_file(pid, tid, "schedstat")),
      status_(thread_file(pid, tid, "status")),
      stat_(thread_file(pid, tid, "stat")),
      syscall_(thread_file(pid, tid, "syscall")) {}

std::optional<CpuUse> ThreadFiles::cpu_use() {
  // "TIME_ON_A_CPU TIME_IN_ITS_QUEUE TURNS"
  std::string_view text = schedstat_.read();
  if (text.empty()) return std::nullopt;
  const Duration time(procfs::take_number(text));
  const Duration queued(procfs::take_number(text));
  return CpuUse{time, procfs::take_number(text), queued};
}

std::optional<Scheduling> ThreadFiles::scheduling() {
  const std::string_view text = status_.read();
  const std::string_view state = procfs::value_of(text, "State");
  if (state.empty()) return std::nullopt;
  return Scheduling{std::string(procfs::value_of(text, "Name")), state.front(),
                    procfs::number_of(text, "voluntary_ctxt_switches"),
                    procfs::number_of(text, "nonvoluntary_ctxt_switches")};
}

void ThreadFiles::close_until_active() {
  for (procfs::PolledFile* file : {&status_, &stat_, &syscall_}) file->close();
}

}  // namespace stackwire::native
