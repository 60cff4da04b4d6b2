#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "profile/base/bytes.h"

namespace stackwire::native {

struct KernelIdentity {
  /// Either may be empty.
  std::string build_id;
  std::string release;
};

/// The only way in which unwinding and symbols reach files. This base finds none, as befits a
/// profile that a client sent. The bytes must be writable and not shared, because libelf
/// decompresses sections in place.
class FileAccess {
 public:
  /// With no identity, the kernel is the running one.
  using Kernel = std::optional<KernelIdentity>;

  virtual ~FileAccess() = default;

  /// Every file that may be what process `pid` knew as `path`, the likeliest first. An inode other
  /// than 0 is that of the file which was mapped.
  virtual std::vector<Bytes> candidates(int /*pid*/, const std::string& /*path*/,
                                        std::uint64_t /*inode*/) const {
    return {};
  }
  /// The process's /tmp/perf-PID.map as it is now.
  virtual std::optional<Bytes> jit_map(int /*pid*/) const { return std::nullopt; }
  /// In the form of /proc/kallsyms.
  virtual std::optional<Bytes> kernel_symbols(const Kernel& /*kernel*/) const {
    return std::nullopt;
  }
  virtual std::optional<Bytes> vdso(const Kernel& /*kernel*/) const { return std::nullopt; }
};

/// How machine code gets its names.
struct SymbolOptions {
  std::shared_ptr<const FileAccess> files = std::make_shared<FileAccess>();
  bool with_inlines = true;
};

}  // namespace stackwire::native
