#pragma once

#include "profile/native/resolve/binaries.h"

/// The feature sections that OpenHarmony's hiperf adds to a perf.data.
namespace stackwire::perf {

/// Reads the symbols of the sampled functions, with which no binary is needed. Returns false if the
/// section is truncated.
bool read_hiperf_symbols(std::string_view content, native::BinaryFacts& binaries);

/// The table of `--dedup_stack`, in which a sample has only the id of its call chain.
class HiperfStacks {
 public:
  /// Returns false if the section is truncated.
  bool read(std::string_view content);

  /// Sets the sample's call chain, which is valid until the next call. Returns false if the id is
  /// unknown.
  bool expand(int pid, native::SampleRecord& sample);

 private:
  boost::unordered_flat_map<std::pair<std::int32_t, std::uint32_t>, std::uint64_t> nodes_;
  std::vector<std::uint64_t> chain_;
};

}  // namespace stackwire::perf
