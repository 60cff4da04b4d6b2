#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/files/program.h"

namespace stackwire::native {

/// The folders of the package that a Java source declares, such as "com/shop/", or empty.
std::string package_folders(std::string_view source);

/// Finds the source files of a running JVM. A class file has only the name of its source, so the
/// folders are taken from the JVM's command line and its working directory.
class JavaSources {
 public:
  explicit JavaSources(int pid) : pid_(pid) {}

  /// The absolute path for one such as `com/shop/Cart.java`, or else that path itself.
  std::string operator()(const std::string& path);

 private:
  std::string search(const std::string& path);
  void read_command_line();
  void add_launched_file(const std::filesystem::path& file);

  int pid_;
  /// This is empty until the first file is asked for, since most processes are not JVMs.
  std::optional<Program> program_;
  /// For `java dir/Main.java`: the path that its classes have, and the file.
  std::string launched_path_;
  std::string launched_file_;
  std::vector<std::filesystem::path> folders_;
  /// Each method asks for its file, and a search tries every folder.
  std::map<std::string, std::string> found_;
};

}  // namespace stackwire::native
