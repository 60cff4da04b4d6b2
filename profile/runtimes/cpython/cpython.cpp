#include "profile/runtimes/cpython/cpython.h"

#include <fmt/format.h>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/runtimes/cpython/asyncio_tasks.h"
#include "profile/runtimes/cpython/cpu.h"
#include "profile/runtimes/cpython/frames.h"
#include "profile/runtimes/cpython/interleave.h"
#include "profile/runtimes/cpython/thread_waits.h"
#include "profile/runtimes/interpreter/interpreted_stack.h"
#include "profile/runtimes/jit/for_cpu.h"

namespace stackwire::runtimes::cpython {
namespace {

struct PythonProcess {
  Objects objects;
  std::string path;
  PythonCpu cpu;
  /// It serves the threads in which no Python frames were found.
  std::shared_ptr<native::Splicer> without_frames = splicer_of(
      {}, std::make_shared<const Interpreter>(Interpreter{
              std::string(file_name(path)), "_PyEval_EvalFrameDefault", "_PyEval_Vector"}));
};

class PythonSplicer final : public native::Splicer {
 public:
  PythonSplicer(std::shared_ptr<const PythonProcess> process, PythonStack stack)
      : process_(std::move(process)), stack_(std::move(stack)) {}

  const native::UnwindInfo* unwind_info(native::ProcessAddress address) override {
    return process_->cpu.trampoline_at(process_->objects.memory(), raw(address));
  }

  std::optional<native::RuntimeWait> wait_at(native::ProcessAddress futex) override {
    return wait_of_thread(process_->objects, stack_, raw(futex));
  }

  void splice(const native::UnwoundStack& machine, native::SplicedStack& spliced) override {
    const int minor = process_->objects.layout().minor;
    spliced.task_name = stack_.task_name;
    if (stack_.runs.empty() && stack_.is_whole) {
      spliced.thread_name = stack_.thread_name;
      process_->without_frames->splice(machine, spliced);
      return;
    }
    if (minor < 13) {
      interleave(stack_, minor, process_->path, machine, spliced);
      return;
    }
    const MachineStack plain =
        process_->cpu.unwind_past_jit(stack_, file_name(process_->path), machine);
    spliced.truncated = plain.truncated;
    interleave(stack_, minor, process_->path, {plain.frames, {}, plain.truncated, machine.code},
               spliced);
  }

 private:
  std::shared_ptr<const PythonProcess> process_;
  PythonStack stack_;
};

class PythonReader final : public native::ScriptReader {
 public:
  PythonReader(const native::LoadedBinary& binary,
               const std::shared_ptr<const native::ProcessMemory>& memory,
               const PythonLayout& layout, const PythonCpu& cpu)
      : memory_(memory),
        process_(std::make_shared<const PythonProcess>(
            PythonProcess{{memory, layout}, binary.path, cpu})),
        exports_{binary.address_of("_PyRuntime"),  binary.address_of("PyCode_Type"),
                 binary.address_of("PyDict_Type"), binary.address_of("PyCoro_Type"),
                 binary.address_of("PyGen_Type"),  binary.address_of("PyAsyncGen_Type")},
        frames_(process_->objects, exports_) {}

  /// Programs such as perf and gdb link Python, and mostly never start it.
  bool has_started() override { return frames_.has_interpreter(); }
  [[nodiscard]] bool needs_still_thread() const override { return true; }

  std::shared_ptr<native::Splicer> capture(const native::CaughtThread& thread) override {
    if (thread.motion == native::ThreadMotion::running) return nullptr;
    std::optional<PythonStack> stack = frames_.read(thread);
    if (!stack) return process_->without_frames;
    return std::make_shared<PythonSplicer>(process_, std::move(*stack));
  }

  std::unique_ptr<native::TaskReader> open_tasks() override {
    return open_asyncio_tasks(memory_, process_->objects.layout(), exports_);
  }

 private:
  std::shared_ptr<const native::ProcessMemory> memory_;
  std::shared_ptr<const PythonProcess> process_;
  PythonExports exports_;
  FrameReader frames_;
};

int minor_version(const native::LoadedBinary& binary, const native::ProcessMemory& memory) {
  if (const auto version = memory.value<std::uint32_t>(binary.address_of("Py_Version")))
    return static_cast<int>((*version >> 16) & 255);
  // Before 3.11 nothing exported holds the version, so it is told by the functions that each added.
  if (binary.address_of("PyIter_Send") != 0) return 10;
  return binary.address_of("PyFrame_GetCode") != 0 ? 9 : 0;
}

std::unique_ptr<native::ScriptReader> open_python(
    const native::LoadedBinary& binary,
    const std::shared_ptr<const native::ProcessMemory>& memory) {
  const bool is_free_threaded = binary.address_of("_Py_DecRefShared") != 0;
  std::optional<PythonLayout> layout = layout_of(minor_version(binary, *memory), is_free_threaded);
  if (!layout)
    throw Error(fmt::format("Only the frames of CPython 3.{} to 3.{} can be read.", kOldestMinor,
                            kNewestMinor));
  const PythonCpu cpu = for_cpu(binary.arch, python_on_x86_64(), python_on_aarch64());
  layout->glibc_tid = cpu.glibc_tid_offset;
  return std::make_unique<PythonReader>(binary, memory, *layout, cpu);
}

}  // namespace

}  // namespace stackwire::runtimes::cpython

namespace stackwire::runtimes {

native::ScriptRuntime cpython_runtime() {
  return {.exported_name = "PyEval_EvalFrameEx", .open = cpython::open_python};
}

}  // namespace stackwire::runtimes
