#pragma once

#include <memory>
#include <string>
#include <vector>

#include "profile/native/machine/arch.h"
#include "profile/native/machine/file_access.h"

struct Dwarf;

namespace stackwire::native {

/// A function as DWARF declares it. Lines are 1-based, and 0 if unknown.
struct SourceFunction {
  std::string name;
  std::string file;
  int first_line = 0;
  /// The line of `file` that is executing, or that calls the function inlined here.
  int line = 0;
};

/// Looks addresses up in a binary's DWARF. A compilation unit is read when it is first needed.
class DebugInfo {
 public:
  /// `dwarf` was read from `file`. The .dwo files that it names are read for process `pid`.
  DebugInfo(Dwarf* dwarf, FileImage& file, int pid, const FileAccess& files);
  ~DebugInfo();

  /// The function that holds `address`, then those inlined into it there. Returns an empty result
  /// if DWARF does not cover the address.
  std::vector<SourceFunction> functions_at(LinkAddress address, bool with_inlines);
  /// A rough measure of the memory that this object and libdw have allocated.
  [[nodiscard]] std::size_t bytes_held() const;

 private:
  class Index;
  std::unique_ptr<Index> index_;
};

}  // namespace stackwire::native
