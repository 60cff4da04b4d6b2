#pragma once

#include "profile/native/resolve/address_space.h"
#include "profile/native/resolve/binaries.h"
#include "tests/replay/recording.h"

namespace stackwire::replay {

/// Unwinds and names native code with the product's own code, from the files of a recording.
class RecordedFiles {
 public:
  /// `files` must outlive this object. It may grow meanwhile.
  explicit RecordedFiles(const std::map<std::string, Blob>& files);

  void map(const RecordedMapping& mapping);
  /// Returns a line for each frame, outermost first, with inlined calls and source lines.
  std::string describe(const native::SampleRecord& sample);

 private:
  native::Binaries binaries_;
  native::AddressSpace address_space_;
};

}  // namespace stackwire::replay
