#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "profile/model/profile.h"
#include "profile/native/machine/file_access.h"

namespace stackwire::native {

/// The code that a runtime has announced in a jit-PID.dump. Each record has a time, so an address
/// that is used again has the right name at every moment. The format is in the Linux sources:
/// tools/perf/Documentation/jitdump-specification.txt.
class JitDump {
 public:
  struct Place {
    /// Empty if no code was announced there.
    std::string_view name;
    /// The file is empty and the lines are 0 if the dump has no debug information.
    std::string_view file;
    std::uint32_t line = 0;
    std::uint32_t first_line = 0;
  };

  /// Whether a mapped file is a jitdump. A runtime maps its dump so that profilers can find it.
  static bool is_dump(std::string_view path);

  /// Continues reading from the file as it is now, which may have grown.
  void reopen(std::unique_ptr<FileImage> file) { file_ = std::move(file); }

  /// Reads the records up to this time. Returns true if any of them loaded or moved code.
  bool advance_to(Timestamp time);

  [[nodiscard]] Place place_at(std::uint64_t address) const;
  [[nodiscard]] bool has_dropped_names() const { return has_dropped_names_; }

 private:
  struct LineStart {
    std::uint64_t offset = 0;
    std::uint32_t line = 0;
  };
  struct DumpedCode {
    std::uint64_t size = 0;
    std::string name;
    std::string file;
    std::vector<LineStart> lines;
  };

  std::string_view bytes_at(std::uint64_t offset, std::uint64_t size);
  bool read_file_header();
  void read_lines(std::string_view body);
  bool read_load(std::string_view body);
  bool read_move(std::string_view body);
  void place(std::uint64_t start, DumpedCode code);

  std::unique_ptr<FileImage> file_;
  std::uint64_t next_record_ = 0;
  bool has_monotonic_times_ = false;
  bool has_dropped_names_ = false;
  /// The lines of the code at `announced_start_`, which come before the code itself.
  DumpedCode announced_;
  std::uint64_t announced_start_ = 0;
  std::map<std::uint64_t, DumpedCode> code_;
};

/// The function for a name in a jitdump or a perf map. Without a name, it is `[jit]`.
Function jit_function(const JitDump::Place& place);
/// The function for code that has one of these names. If they differ, it is "first or second".
Function jit_function_among(std::span<const std::string_view> names);

}  // namespace stackwire::native
