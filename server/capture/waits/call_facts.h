#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "profile/native/records/records.h"
#include "profile/native/splice/splicer.h"
#include "server/capture/tasks/task_table.h"
#include "server/capture/waits/descriptors.h"

namespace stackwire::native {

/// Works out what a blocked thread waits for, from its system call and the state of its process.
class CallFacts {
 public:
  CallFacts(TaskTable& tasks, std::shared_ptr<const FileAccess> files)
      : tasks_(tasks), files_(std::move(files)) {}

  /// `splicer` is that of the thread's runtime, or null.
  WaitFacts read(KernelThreadId thread, const std::optional<tracee::SystemCall>& call,
                 Splicer* splicer);

 private:
  [[nodiscard]] WaitFacts of_runtime(KernelThreadId thread, const RuntimeWait& wait) const;
  WaitFacts of_futex(KernelThreadId thread, const tracee::SystemCall& call, Splicer* splicer);
  WaitFacts of_descriptor(KernelThreadId thread, int descriptor);
  /// For `poll` and `select`, which are also how a read with a timeout is made.
  WaitFacts of_select(KernelThreadId thread, const std::vector<int>& descriptors);
  WaitFacts of_poll(KernelThreadId thread, const std::vector<int>& descriptors);
  [[nodiscard]] std::optional<KernelThreadId> other_end(int pid, const OpenFile& pipe) const;
  /// `own_tid` is as the process knows it, which differs in a container.
  [[nodiscard]] std::optional<KernelThreadId> thread_in(int pid, std::int64_t own_tid) const;

  TaskTable& tasks_;
  std::shared_ptr<const FileAccess> files_;
  Descriptors descriptors_;
};

}  // namespace stackwire::native
