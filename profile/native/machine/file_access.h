#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/base/bytes.h"
#include "profile/base/time.h"
#include "profile/model/diagnostic.h"

namespace stackwire::native {

/// How the kernel writes the path of a mapped file that has been deleted, and that of a memfd.
inline constexpr std::string_view kDeletedSuffix = " (deleted)";
inline constexpr std::string_view kMemfdPrefix = "/memfd:";

/// A file's status at the time when it was opened. Times are nanoseconds since the epoch.
struct FileStamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t modified = 0;
  std::int64_t status_changed = 0;

  auto operator<=>(const FileStamp&) const = default;
};

/// Identifies a mapped file in the way that perf does when there is no build id. 0 means unknown.
struct FileIdentity {
  /// The major number is in the upper half, and the minor number in the lower.
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  /// Tells apart the files that have had one inode number.
  std::uint32_t generation = 0;
};

/// A file laid out in memory as it was when it was opened. Someone may rewrite the file at any
/// moment, so a part must be asked for before it is read, and asking can fail. The memory is
/// private and writable, because libelf edits section headers in place.
///
/// This base class holds bytes that are already in memory. It is not thread-safe.
class FileImage {
 public:
  explicit FileImage(Bytes bytes) : bytes_(std::move(bytes)) {}
  virtual ~FileImage() = default;

  /// The addresses of the whole file. Parts that were not asked for may read as zeros.
  [[nodiscard]] std::string_view extent() const { return bytes_.data; }
  [[nodiscard]] virtual FileStamp stamp() const { return {.size = extent().size()}; }
  /// For a running program's file, returns the monotonic time since which it has had this content.
  [[nodiscard]] virtual std::optional<Timestamp> unchanged_since() const { return std::nullopt; }
  /// Only the file that is now at the recorded path has an identity. A copy of it has none.
  [[nodiscard]] virtual std::optional<FileIdentity> identity() const { return std::nullopt; }

  /// Makes a part of `extent()` readable permanently. Returns false if the file has changed or is
  /// closed.
  virtual bool copy_in(std::string_view /*part*/) { return true; }
  /// Works like `copy_in`, for a large part of which little will be read. The bytes are valid only
  /// if `mapped_parts_hold` is true afterwards.
  virtual bool map_in(std::string_view part) { return copy_in(part); }
  virtual bool mapped_parts_hold() { return true; }
  /// Frees the memory of a part that will not be read again.
  virtual void discard(std::string_view /*part*/) {}
  /// Returns the file's descriptor, reopening it if necessary, or -1. It stays open until another
  /// method is called.
  virtual int descriptor() { return -1; }
  /// Whether a call of `copy_in` or `map_in` has failed.
  [[nodiscard]] virtual bool has_failed() const { return false; }
  [[nodiscard]] virtual std::size_t bytes_held() const { return extent().size(); }

  /// Closes the file, so that it can be deleted or unmounted. Copied parts stay readable.
  virtual void close() {}
  /// Continues with the file of `same`, another image of the same content from the same
  /// `FileAccess`.
  virtual void reopen(FileImage& /*same*/) {}

 private:
  Bytes bytes_;
};

using FileImages = std::vector<std::unique_ptr<FileImage>>;

/// A perf map or a jitdump as it is now. Both members are empty if there is no such file.
struct JitFile {
  std::unique_ptr<FileImage> image;
  /// It is set if the file exists, but is not believed to belong to the process.
  std::optional<Diagnostic> why_ignored;
};

struct KernelIdentity {
  /// Either may be empty.
  std::string build_id;
  std::string release;
};

/// The only way in which unwinding and symbols reach files. This base class finds none, which is
/// right for a profile that a client sent: it must not make the server open paths.
class FileAccess {
 public:
  /// An empty value means the running kernel.
  using Kernel = std::optional<KernelIdentity>;

  virtual ~FileAccess() = default;

  /// Returns every file that may be what process `pid` knew as `path`, the likeliest first. An
  /// inode other than 0 is that of the file which was mapped.
  virtual FileImages candidates(int /*pid*/, const std::string& /*path*/,
                                std::uint64_t /*inode*/) const {
    return {};
  }
  /// Returns the file that process `pid` has mapped at `address`, if that was `path` and has been
  /// deleted or replaced since. It may lack all but its exported names. Otherwise returns null.
  virtual std::unique_ptr<FileImage> deleted_file(int /*pid*/, const std::string& /*path*/,
                                                  std::uint64_t /*address*/) const {
    return nullptr;
  }
  /// Returns every file that may be the one at `path`, which a binary of process `pid` names. The
  /// program has chosen that path, so only files that it could read itself are returned.
  virtual FileImages named_files(int pid, const std::string& path) const {
    return candidates(pid, path, 0);
  }
  /// Whether a library may open `path` on behalf of process `pid`. A relative path starts at the
  /// folder of `from`.
  virtual bool may_open(int /*pid*/, FileImage& /*from*/, const std::string& /*path*/) const {
    return true;
  }
  /// Whether process `pid` could read the file that a library has mapped on its behalf.
  virtual bool may_read_mapping(int /*pid*/, std::string_view /*mapping*/) const { return true; }
  enum class Part : std::uint8_t { binary, debug_file };
  /// Returns the files that are stored under a build id, whatever their paths were. This may be
  /// slow, so it is called only when no result of `candidates` matches.
  virtual FileImages by_build_id(Part /*part*/, const std::string& /*build_id*/) const {
    return {};
  }
  /// Says why a binary has no candidates.
  [[nodiscard]] virtual Diagnostic why_missing(const std::string& path) const {
    constexpr DiagnosticKind kBinaryNotOpened{
        "binary_not_opened",
        "{} was not opened, so its code has no names: an upload opens no file outside the server's "
        "symbol folders."};
    return kBinaryNotOpened(path);
  }
  /// Returns when the profile at `path` was last written, in nanoseconds since the epoch.
  virtual std::optional<std::int64_t> time_of_recording(const std::string& /*path*/) const {
    return std::nullopt;
  }
  /// Returns the process's /tmp/perf-PID.map.
  virtual JitFile jit_map(int /*pid*/) const { return {}; }
  /// Returns the jitdump that the process has mapped as `path`.
  virtual JitFile jit_dump(int /*pid*/, const std::string& /*path*/) const { return {}; }
  /// Returns the symbols in the format of /proc/kallsyms.
  virtual std::optional<Bytes> kernel_symbols(const Kernel& /*kernel*/) const {
    return std::nullopt;
  }
  virtual std::optional<Bytes> vdso(const Kernel& /*kernel*/) const { return std::nullopt; }
  /// Replaces a file mapping that a library made with a private copy at the same address.
  virtual void copy_over_mapping(std::string_view /*mapping*/) const {}
};

class SymbolStore;

/// How machine code gets its names.
struct SymbolOptions {
  std::shared_ptr<const FileAccess> files = std::make_shared<FileAccess>();
  bool with_inlines = true;
  /// Recordings with these options share this store. If it is null, each reads its binaries again.
  std::shared_ptr<SymbolStore> store;
};

}  // namespace stackwire::native
