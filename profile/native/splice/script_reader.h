#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <memory>

#include "profile/native/machine/process_memory.h"
#include "profile/native/records/records.h"
#include "profile/native/splice/splicer.h"

namespace stackwire::native {

struct AddressRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// An executable or a library in a running process, which may hold a runtime.
struct LoadedBinary {
  struct Export {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
  };

  std::string path;
  /// The functions and variables that it exports, at their addresses in the process.
  boost::unordered_flat_map<std::string_view, Export> exports;
  Arch arch = Arch::x86_64;
  /// Looks through its whole symbol table, which is slow. All zero if it is not there.
  std::function<Export(std::string_view name)> find_unexported = [](std::string_view) {
    return Export{};
  };
  /// A reader may keep these two. One lists, in order, where the process has code from files now.
  std::function<std::vector<AddressRange>()> list_code_in_files = [] {
    return std::vector<AddressRange>();
  };
  /// The other gives the full path of a source file of the process that is known only by its path
  /// in a package, as Java's are. If there is no such file, it gives that path back.
  std::function<std::string(const std::string& path)> locate_source = std::identity();

  /// 0 if there is no such export.
  [[nodiscard]] std::uint64_t address_of(std::string_view name) const {
    const auto found = exports.find(name);
    return found == exports.end() ? 0 : found->second.address;
  }
};

/// What a thread does while its runtime's memory is read.
enum class ThreadMotion : std::uint8_t {
  stopped,  ///< It stands still where the sample was taken, and waits for the reader.
  blocked,  ///< It waits in the kernel. The sampler drops what was read if it has run meanwhile.
  running,  ///< It has run on since the sample, for a few milliseconds as a rule.
};

struct CaughtThread {
  /// The id by which the process itself knows the thread, which differs in a container.
  std::int32_t own_tid = 0;
  ThreadMotion motion = ThreadMotion::running;
  const SampleRecord& sample;
};

/// Reads one runtime in one process, for as long as the process runs the same program. Calls of
/// `capture` never overlap, but the splicers that it has given are used meanwhile.
class ScriptReader {
 public:
  virtual ~ScriptReader() = default;

  /// Whether its frames change too fast to be read from a thread that runs.
  [[nodiscard]] virtual bool needs_still_thread() const { return false; }
  /// Reads what would be gone by the time that the sample is unwound, and must be quick about it.
  /// Null leaves the sample as machine code. It throws like `ScriptRuntime::open`, for a runtime
  /// that could not be judged before it had started.
  virtual std::shared_ptr<Splicer> capture(const CaughtThread& thread) = 0;
};

/// A kind of runtime whose script frames can be read.
struct ScriptRuntime {
  /// Whether a library with this file name may hold it. An executable always may.
  bool (*may_be_in_library)(std::string_view file_name);
  /// Null if the binary does not hold it. Throws `Error`, with one sentence for the user, if it
  /// does and cannot be read. `binary` lasts only for the call, and the runtime may not have
  /// started yet.
  std::unique_ptr<ScriptReader> (*open)(const LoadedBinary& binary,
                                        const std::shared_ptr<const ProcessMemory>& memory);
};

}  // namespace stackwire::native
