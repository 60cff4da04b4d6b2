#pragma once

#include <filesystem>

#include "profile/base/output_generator.h"
#include "server/system/descriptor.h"

namespace stackwire {

/// The mode of files that stackwire creates on its own, because a recording contains its program's
/// command line.
inline constexpr mode_t kPrivateFileMode = 0600;

/// A file that appears whole or not at all: it is written under a temporary name and renamed.
/// "-" is standard output, and a device or pipe is written directly. All failures throw `Error`.
class OutputFile {
 public:
  /// Fails at once if the file cannot be created, so that no recording is wasted. An existing file
  /// keeps its mode.
  explicit OutputFile(std::string path, mode_t mode = 0666);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] bool is_terminal() const;
  void write(OutputGenerator content);
  void write(std::string_view content);

 private:
  void create_temporary();

  std::string path_;
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  mode_t mode_;
  Descriptor file_;
};

/// Throws an `Error` that has `name` if not all of `text` can be written.
void write_all(int file, std::string_view text, std::string_view name);

}  // namespace stackwire
