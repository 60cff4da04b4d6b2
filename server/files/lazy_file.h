#pragma once

#include <sys/stat.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "profile/native/machine/file_access.h"
#include "server/files/file_rights.h"
#include "server/system/mapping_guard.h"

namespace stackwire {

native::FileStamp stamp_of(const struct stat& status);

/// A file on disk whose parts are copied into private memory as they are asked for. A plain mapping
/// would change under libelf and libdw when a build rewrites the file, or raise SIGBUS.
class LazyFile final : public native::FileImage {
 public:
  /// How the file was reached, which decides what its times say about its content.
  enum class Reached : std::uint8_t {
    /// As a copy or a download, whose times say nothing about the original.
    for_recorded_process,
    /// At the path that a recording names, where the file may have been rebuilt since.
    at_recorded_path,
    /// At a path that a running process names.
    by_path,
    /// Through /proc/PID/exe or map_files, so it is exactly the file that the process has mapped.
    through_process,
  };

  /// Null unless `path` is a regular file that can be read. Paths come out of profiles and
  /// processes, and opening a pipe or a device could block.
  static std::unique_ptr<LazyFile> open(const std::string& path, Reached reached);
  /// Wraps a file that was already opened at `path`. Returns null if that open failed.
  static std::unique_ptr<LazyFile> open(OpenedFile source, const std::string& path,
                                        Reached reached);

  [[nodiscard]] native::FileStamp stamp() const override { return stamp_; }
  [[nodiscard]] std::optional<Timestamp> unchanged_since() const override {
    return unchanged_since_;
  }
  [[nodiscard]] std::optional<native::FileIdentity> identity() const override;
  bool copy_in(std::string_view part) override;
  bool map_in(std::string_view part) override;
  bool mapped_parts_hold() override;
  void discard(std::string_view part) override;
  int descriptor() override;
  [[nodiscard]] bool has_failed() const override { return failed_; }
  [[nodiscard]] std::size_t bytes_held() const override;
  void close() override;
  void reopen(FileImage& same) override;

  /// For a log such as a perf map: lines that are added later do not count as a change.
  void allow_growth() { may_grow_ = true; }

 private:
  /// From page `first` up to, and not including, page `last`.
  struct Pages {
    std::size_t first = 0;
    std::size_t last = 0;
  };
  struct MappedPart {
    Pages pages;
    MappingGuard guard;
  };

  LazyFile(Bytes room, Descriptor file, const struct stat& status, Reached reached);

  [[nodiscard]] Pages pages_touched_by(std::string_view part) const;
  [[nodiscard]] Pages pages_inside(std::string_view part) const;
  [[nodiscard]] char* address_of(std::size_t page) const;
  bool read_pages(Pages pages);
  bool map_pages(Pages pages);
  void clear_pages(Pages pages);
  [[nodiscard]] bool is_unchanged() const;

  std::array<std::string, 2> paths_;
  Descriptor file_;
  Reached reached_;
  native::FileStamp stamp_;
  std::optional<Timestamp> unchanged_since_;
  /// By page: whether it has been copied or mapped.
  std::vector<bool> present_;
  std::size_t present_count_ = 0;
  std::size_t discarded_count_ = 0;
  /// The first page as it was read from disk. libelf may modify the copy in the image.
  std::string first_page_;
  std::vector<MappedPart> mapped_;
  bool may_grow_ = false;
  bool failed_ = false;
};

}  // namespace stackwire
