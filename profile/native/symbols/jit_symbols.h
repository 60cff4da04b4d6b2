#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "profile/native/machine/arch.h"
#include "profile/native/machine/file_access.h"
#include "profile/native/symbols/replaced_code.h"

namespace stackwire::native {

/// The limit on the names that are kept for a running process, whose JIT may add names for ever.
inline constexpr std::size_t kMaxJitNameBytes = std::size_t{32} << 20;

/// The names in a /tmp/perf-PID.map, whose lines are "HEXSTART HEXSIZE name". The format is in the
/// Linux sources: tools/perf/Documentation/jit-interface.txt.
///
/// A line has no time, so which name a reused address had at a sample follows from two facts. The
/// file's time is that of its last line. And once a line's code has been sampled, all the lines
/// before it have been written.
class JitSymbols {
 public:
  explicit JitSymbols(std::size_t max_bytes = kMaxJitNameBytes) : max_bytes_(max_bytes) {}

  /// Reads the lines that are new since the last call. Returns true if there were any. V8 appends
  /// to its map, while the JVM's `Compiler.perfmap` writes it anew, and then all of it is read
  /// again.
  bool update(FileImage& file);
  /// Moves on to the time of the next sample. Returns true if an address may have got another name.
  bool advance_to(std::optional<Timestamp> time) {
    return !replaced_.empty() && replaced_.drop_until(time, latest_line_sampled_);
  }
  /// The name of the latest line for an address, or empty.
  [[nodiscard]] std::string_view name_at(ProcessAddress address) const;
  /// The names that the address may have now, oldest first. There are several if that is unknown.
  [[nodiscard]] std::vector<std::string_view> possible_names(ProcessAddress address) const;
  /// Notes that code was sampled. Its name is then among the last to be dropped.
  void note_sample(ProcessAddress address);
  [[nodiscard]] bool has_dropped_names() const { return has_dropped_names_; }

 private:
  struct Code {
    std::uint64_t end = 0;
    std::string name;
    /// The value of `clock_` when it was added or last sampled.
    std::uint64_t used = 0;
    /// The value of `clock_` when it was added.
    std::uint64_t line = 0;
  };

  static std::size_t bytes_of(const Code& code);
  bool continues_in(FileImage& file) const;
  void add_line(std::string_view line, std::optional<Timestamp> file_time);
  void drop_least_used();

  std::map<std::uint64_t, Code> code_;
  ReplacedCode replaced_;
  /// The lines that ended the file when it was read, and whose times are therefore known.
  std::set<std::uint64_t> timed_lines_;
  std::uint64_t latest_line_sampled_ = 0;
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
