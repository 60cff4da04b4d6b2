#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <memory>

#include "profile/model/diagnostic.h"
#include "profile/native/machine/process_memory.h"
#include "profile/native/records/records.h"
#include "profile/native/splice/splicer.h"
#include "profile/native/splice/task_reader.h"

namespace stackwire::native {

struct AddressRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// An executable or a library in a running process, which holds a runtime. Readers learn about the
/// process only through it, `ProcessMemory` and `CaughtThread`, so that their work can be replayed.
struct LoadedBinary {
  struct Export {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::string name;
  };

  std::string path;
  Arch arch = Arch::x86_64;
  /// The largest mapping of its code.
  AddressRange code;
  /// The binary's `.bss` section.
  AddressRange zeroed_data;

  /// Lists the exported functions and variables whose names start with `prefix`, at the addresses
  /// that the process uses. This function keeps the file open, so a reader must not store it.
  std::function<std::vector<Export>(std::string_view prefix)> list_exports;
  /// Searches the whole symbol table, which is slow. The address is 0 if the name is not there. A
  /// reader must not store this function either.
  std::function<Export(std::string_view name)> find_unexported;
  /// Lists the process's current executable file mappings, in order. A reader may store this
  /// function.
  std::function<std::vector<AddressRange>()> list_code_in_files;
  /// Returns the full path of a source file that is known only by its path in a package, as Java's
  /// are. If there is no such file, it returns its argument. A reader may store this function.
  std::function<std::string(const std::string& path)> locate_source = std::identity();
  /// Sets a boolean option of the runtime. It writes nothing and returns false unless stackwire has
  /// started the process and the runtime is still starting up.
  std::function<bool(std::uint64_t address)> enable_option = [](std::uint64_t) { return false; };

  /// The address is 0 if there is no such export.
  [[nodiscard]] Export find_export(std::string_view name) const {
    for (Export& found : list_exports(name)) {
      if (found.name == name) return std::move(found);
    }
    return {};
  }
  [[nodiscard]] std::uint64_t address_of(std::string_view name) const {
    return find_export(name).address;
  }
};

/// What a thread does while its runtime's memory is read.
enum class ThreadMotion : std::uint8_t {
  stopped,  ///< It is stopped where the sample was taken, until the reader is done.
  blocked,  ///< It waits in the kernel. The sampler drops what was read if it has run meanwhile.
  running,  ///< It has kept running since the sample, usually for a few milliseconds.
};

struct CaughtThread {
  /// The id by which the process itself knows the thread, which differs in a container.
  std::int32_t own_tid = 0;
  ThreadMotion motion = ThreadMotion::running;
  const SampleRecord& sample;
  /// The time at which the memory is read. A reader uses no other clock, so that a replay gives the
  /// same result.
  Timestamp time;
  /// Whether this is the main thread, whose id is that of the process.
  bool is_main = false;
};

/// Reads one runtime in one process, for as long as the process runs the same program. Its calls
/// never overlap, but other threads use the splicers that it has returned in the meantime.
class ScriptReader {
 public:
  virtual ~ScriptReader() = default;

  /// Whether the runtime has set up what the reader needs. It is asked at growing intervals until
  /// it is true, and `capture` is not called before that. It may throw like `ScriptRuntime::open`.
  virtual bool has_started() { return true; }
  /// Whether its frames change too fast to be read from a thread that runs.
  [[nodiscard]] virtual bool needs_still_thread() const { return false; }
  /// Reads what would be gone by the time that the sample is unwound, and must be fast. Returning
  /// null leaves the sample as machine code. It may throw like `ScriptRuntime::open`.
  virtual std::shared_ptr<Splicer> capture(const CaughtThread& thread) = 0;
  /// Returns null for a runtime that has no tasks, or whose tasks cannot be read.
  virtual std::unique_ptr<TaskReader> open_tasks() { return nullptr; }
  /// Returns the diagnostics that have been raised since the last call.
  virtual std::vector<Diagnostic> take_diagnostics() { return {}; }
};

/// A kind of runtime whose script frames can be read.
struct ScriptRuntime {
  /// A binary holds the runtime if it exports this name, whatever its file is called.
  std::string_view exported_name;
  /// If this is set, a binary with this section also holds the runtime. A static binary exports
  /// nothing.
  std::string_view section_name;
  /// Opens a reader, perhaps before the runtime has started. For an unsupported version or build it
  /// throws an `Error`, whose message is the sentence that follows "FILE is shown as machine code."
  std::unique_ptr<ScriptReader> (*open)(const LoadedBinary& binary,
                                        const std::shared_ptr<const ProcessMemory>& memory);
  /// Whether its scripts run on the stacks of their threads, which are then read to their ends.
  bool uses_thread_stacks = false;
};

}  // namespace stackwire::native
