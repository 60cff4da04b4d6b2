#pragma once

#include "profile/native/machine/file_access.h"

namespace stackwire {

/// Finds binaries and debug files on this machine, for unwinding and symbolization.
class HostFiles : public native::FileAccess {
 public:
  /// Whether the pids that it is given are running here now, or come from a file. A file that a
  /// client has uploaded is not trusted, so it reaches nothing outside `symfs`.
  enum class Processes : std::uint8_t { live, recorded, uploaded };

  /// Each `symfs` folder is a copy of another machine's root, or simply holds its binaries. Throws
  /// `Error` if one is not a folder.
  HostFiles(Processes processes, std::vector<std::string> symfs);

  [[nodiscard]] native::FileImages candidates(int pid, const std::string& path,
                                              std::uint64_t inode) const override;
  [[nodiscard]] std::unique_ptr<native::FileImage> deleted_file(
      int pid, const std::string& path, std::uint64_t address) const override;
  [[nodiscard]] native::FileImages named_files(int pid, const std::string& path) const override;
  [[nodiscard]] bool may_open(int pid, native::FileImage& from,
                              const std::string& path) const override;
  [[nodiscard]] bool may_read_mapping(int pid, std::string_view mapping) const override;
  /// Looks in the build id cache that `perf record` and `perf archive` fill.
  [[nodiscard]] native::FileImages by_build_id(Part part,
                                               const std::string& build_id) const override;
  [[nodiscard]] Diagnostic why_missing(const std::string& path) const override;
  [[nodiscard]] std::optional<std::int64_t> time_of_recording(
      const std::string& path) const override;
  [[nodiscard]] native::JitFile jit_map(int pid) const override;
  [[nodiscard]] native::JitFile jit_dump(int pid, const std::string& path) const override;
  [[nodiscard]] std::optional<Bytes> kernel_symbols(const Kernel& kernel) const override;
  [[nodiscard]] std::optional<Bytes> vdso(const Kernel& kernel) const override;
  void copy_over_mapping(std::string_view mapping) const override;

 private:
  [[nodiscard]] std::vector<std::string> under_symfs(const std::string& named) const;
  [[nodiscard]] native::FileImages copies_under_symfs(const std::string& path) const;
  [[nodiscard]] bool may_read(int pid, const std::string& path) const;
  [[nodiscard]] native::JitFile jit_file_under_symfs(const std::string& path) const;

  Processes processes_;
  std::vector<std::string> symfs_;
};

}  // namespace stackwire
