#pragma once

#include "profile/native/resolve/binaries.h"

/// The feature sections that OpenHarmony's hiperf adds to a perf.data.
namespace stackwire::perf {

/// The symbols that were hit, so that no binary is needed. False if the section is cut short.
bool read_hiperf_symbols(std::string_view content, native::BinaryFacts& binaries);

/// The table of `--dedup_stack`, in which a sample has only the id of its call chain.
class HiperfStacks {
 public:
  /// False if the section is cut short.
  bool read(std::string_view content);

  /// Gives the sample its call chain, which lasts until the next call. False if the id is bad.
  bool expand(int pid, native::SampleRecord& sample);

 private:
  boost::unordered_flat_map<std::pair<std::int32_t, std::uint32_t>, std::uint64_t> nodes_;
  std::vector<std::uint64_t> chain_;
};

}  // namespace stackwire::perf
