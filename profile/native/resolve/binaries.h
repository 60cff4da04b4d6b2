#pragma once

#include <map>
#include <set>

#include "profile/native/records/records.h"
#include "profile/native/resolve/binary.h"

namespace stackwire::native {

/// What a recording says about its binaries, apart from where they were mapped.
struct BinaryFacts {
  /// The keys of both maps are paths.
  std::map<std::string, std::string> build_ids;
  std::map<std::string, std::shared_ptr<const GivenSymbols>> symbols;
  /// The kernel that recorded, unless it is the running one.
  FileAccess::Kernel kernel;
  /// The architecture of that kernel, if it is known.
  Arch arch = Arch::unknown;
  /// The recording had ended by then, in nanoseconds since the epoch.
  std::optional<std::int64_t> ended;
};

inline constexpr std::string_view kKernelPath = "[kernel.kallsyms]";

/// The binaries that one recording's processes have mapped. It finds the file behind each mapping,
/// and never uses one that has another build id, or that was rewritten after it was mapped.
class Binaries {
 public:
  Binaries(SymbolOptions options, BinaryFacts facts);
  Binaries(const Binaries&) = delete;
  Binaries& operator=(const Binaries&) = delete;
  ~Binaries();

  /// `record` holds a `MapRecord`. Returns null for memory with no file, where a runtime puts the
  /// code that it compiles.
  Binary* binary_for(const Record& record);
  /// For the kernel, a recorded address serves as the file offset.
  Binary& kernel();
  /// `map` is the mapping of the kernel itself, whose address differs from boot to boot (KASLR).
  void place_kernel(const MapRecord& map) { kernel_map_ = map; }

  /// The diagnostics of all binaries in use.
  [[nodiscard]] Diagnostics diagnostics() const;
  /// Hands every binary back to the store, except the kernel and those in `mapped`.
  void keep_only(const std::set<const Binary*>& mapped);

  [[nodiscard]] const FileAccess& files() const { return *options_.files; }

 private:
  /// What was found at a path.
  struct Found {
    Binary* binary = nullptr;
    /// If set, a mapping older than this may be of the file's earlier content, which is `earlier`.
    std::optional<Timestamp> since;
    Binary* earlier = nullptr;
  };

  Found load(int pid, const MapRecord& map, const std::string& build_id);
  /// Returns null unless the process still maps the file, which has been deleted or replaced.
  Binary* load_deleted(int pid, const MapRecord& map, const std::string& build_id);
  Binary* load_earlier(int pid, const MapRecord& map, const std::string& build_id, Binary* present);
  Binary* hold(const std::shared_ptr<Binary>& binary);
  FileImages files_for(int pid, const MapRecord& map) const;
  std::shared_ptr<const GivenSymbols> given_for(const std::string& path) const;
  std::shared_ptr<const GivenSymbols> read_kernel_symbols();

  SymbolOptions options_;
  BinaryFacts facts_;
  std::map<const Binary*, std::shared_ptr<Binary>> held_;
  /// The key is the path, the build id, the inode and its generation. `keep_only` empties the map,
  /// because a file may be rewritten.
  std::map<std::tuple<std::string, std::string, std::uint64_t, std::uint32_t>, Found> by_mapping_;
  std::optional<MapRecord> kernel_map_;
  Bytes kallsyms_;
  std::optional<Binary> kernel_;
};

}  // namespace stackwire::native
