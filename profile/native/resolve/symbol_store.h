#pragma once

#include <map>
#include <memory>
#include <string>

#include "profile/base/mutex.h"
#include "profile/native/resolve/binary.h"

namespace stackwire::native {

/// The binaries that have been read, by build id, for all the recordings of a server. One that no
/// sampled process maps is idle: its files are closed, and it is kept for the next recording until
/// a limit is passed. The one that has been idle longest goes first. Thread-safe.
class SymbolStore {
 public:
  struct Limits {
    /// The limit for all binaries together. Binaries in use are never dropped, so they may exceed
    /// it.
    std::size_t bytes = std::size_t{256} << 20;
    /// A build makes thousands of small programs that never run again.
    std::size_t idle_binaries = 64;
  };

  SymbolStore() = default;
  explicit SymbolStore(Limits limits) : limits_(limits) {}

  /// The stored binary with the content of `elf`, or a new one made of it. It is in use until the
  /// caller drops it and calls `trim`.
  std::shared_ptr<Binary> get(const SymbolOptions& options, const Binary::Origin& origin,
                              std::unique_ptr<ElfFile> elf);
  /// A stored binary whose file can no longer be opened, or null.
  std::shared_ptr<Binary> find(const std::string& path, const std::string& build_id);
  /// Closes the files of the binaries that have become idle, and enforces the limits.
  void trim();

  [[nodiscard]] std::size_t size() const;

 private:
  /// The build id alone is not enough. `strip` keeps it, and GNU ld leaves the symbol table out of
  /// it, so renaming a function need not change it. The path gives the name of the library.
  struct Key {
    std::string build_id;
    std::string path;
    FileStamp stamp;

    auto operator<=>(const Key&) const = default;
  };
  struct Entry {
    std::shared_ptr<Binary> binary;
    /// The value of `trims_` when the binary became idle. Unset while its files are open.
    std::optional<std::uint64_t> idle_since;
  };

  Limits limits_;
  mutable Mutex mutex_;
  std::map<Key, Entry> entries_ STACKWIRE_GUARDED_BY(mutex_);
  std::uint64_t trims_ STACKWIRE_GUARDED_BY(mutex_) = 0;
};

}  // namespace stackwire::native
