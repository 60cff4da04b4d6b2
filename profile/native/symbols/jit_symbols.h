#pragma once

#include <map>
#include <string>

#include "profile/native/machine/arch.h"

namespace stackwire::native {

/// The names in a /tmp/perf-PID.map, whose lines are "HEXSTART HEXSIZE name". A runtime only
/// appends to it, so where code was replaced, the later line counts.
class JitSymbols {
 public:
  /// Takes the whole file each time, and reads the lines that are new. True if there were any.
  bool update(std::string_view file);
  /// Empty if there is none.
  [[nodiscard]] std::string_view name_at(ProcessAddress address) const;

 private:
  struct Code {
    std::uint64_t end = 0;
    std::string name;
  };

  void add_line(std::string_view line);

  std::map<std::uint64_t, Code> code_;
  std::size_t bytes_read_ = 0;
};

}  // namespace stackwire::native
