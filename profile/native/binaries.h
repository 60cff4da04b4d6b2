#pragma once

#include <map>

#include "profile/native/binary.h"
#include "profile/native/records/records.h"

namespace stackwire::native {

/// What a recording says about its binaries, beside where they were mapped.
struct BinaryFacts {
  /// By path.
  std::map<std::string, std::string> build_ids;
  std::map<std::string, std::shared_ptr<const GivenSymbols>> symbols;
  /// The kernel that recorded, unless it is the running one.
  FileAccess::Kernel kernel;
  /// That kernel's, if it is known.
  Arch arch = Arch::unknown;
};

inline constexpr std::string_view kKernelPath = "[kernel.kallsyms]";

/// Finds the file behind each mapping, once for all the processes that map it. A file whose build
/// id is not the recorded one is never used.
class Binaries {
 public:
  Binaries(SymbolOptions options, BinaryFacts facts)
      : context_{std::move(options)}, facts_(std::move(facts)) {}

  /// Null for memory with no file, where a runtime puts the code that it compiles.
  Binary* binary_for(int pid, const MapRecord& map);
  /// Its file offsets are the recorded addresses themselves.
  Binary& kernel();
  /// `map` is the kernel's own, which says where that boot had put it.
  void place_kernel(const MapRecord& map) { kernel_map_ = map; }

  SymbolContext& context() { return context_; }

 private:
  Binary& load(int pid, const MapRecord& map, const std::string& build_id);
  std::vector<Bytes> files_for(int pid, const MapRecord& map) const;
  std::shared_ptr<const GivenSymbols> given_for(const std::string& path) const;
  std::shared_ptr<const GivenSymbols> read_kernel_symbols();

  SymbolContext context_;
  BinaryFacts facts_;
  std::deque<Binary> binaries_;
  std::map<std::tuple<std::string, std::string, std::uint64_t>, Binary*> by_mapping_;
  std::map<std::pair<std::string, std::string>, Binary*> by_build_id_;
  std::optional<MapRecord> kernel_map_;
  Bytes kallsyms_;
  Binary* kernel_ = nullptr;
};

}  // namespace stackwire::native
