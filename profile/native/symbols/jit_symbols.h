#pragma once

#include <map>
#include <string>

#include "profile/native/machine/arch.h"
#include "profile/native/machine/file_access.h"

namespace stackwire::native {

/// Of a running process. A runtime that compiles all the time never stops adding names.
inline constexpr std::size_t kMaxJitNameBytes = std::size_t{32} << 20;

/// The names in a /tmp/perf-PID.map, whose lines are "HEXSTART HEXSIZE name". Where code was
/// replaced, the later line counts. The format is in the Linux sources:
/// tools/perf/Documentation/jit-interface.txt.
class JitSymbols {
 public:
  explicit JitSymbols(std::size_t max_bytes = kMaxJitNameBytes) : max_bytes_(max_bytes) {}

  /// Reads the lines that are new since the last call. True if there were any. V8 appends to its
  /// map, while the JVM's `Compiler.perfmap` writes it anew, and then all of it is read again.
  bool update(FileImage& file);
  /// Empty if there is none.
  [[nodiscard]] std::string_view name_at(ProcessAddress address) const;
  /// The same, for code that was sampled. Its name is then among the last to be dropped.
  std::string_view sample_at(ProcessAddress address);
  [[nodiscard]] bool has_dropped_names() const { return has_dropped_names_; }

 private:
  struct Code {
    std::uint64_t end = 0;
    std::string name;
    /// The value of `clock_` when it was added or last sampled.
    std::uint64_t used = 0;
  };

  static std::size_t bytes_of(const Code& code);
  bool continues_in(FileImage& file) const;
  void add_line(std::string_view line);
  void drop_least_used();

  std::map<std::uint64_t, Code> code_;
  std::size_t max_bytes_;
  std::size_t bytes_held_ = 0;
  /// Counts the lines that were added.
  std::uint64_t clock_ = 0;
  bool has_dropped_names_ = false;
  FileStamp stamp_;
  std::size_t bytes_read_ = 0;
  /// The last bytes that were read, by which a file that has only grown is recognised.
  std::string tail_;
};

}  // namespace stackwire::native
