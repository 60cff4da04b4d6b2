#include "server/capture/runtimes/java_sources.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/base/scanning.h"
#include "server/files/local_sources.h"
#include "server/system/procfs.h"
#include "server/system/read_file.h"

namespace stackwire::native {

std::string package_folders(std::string_view source) {
  while (!source.empty()) {
    if (take_prefix(source, "//")) {
      take_line(source);
    } else if (take_prefix(source, "/*")) {
      source.remove_prefix(std::min(source.find("*/"), source.size()));
      take_prefix(source, "*/");
    } else if (static_cast<unsigned char>(source.front()) <= ' ') {
      source.remove_prefix(1);
    } else {
      break;
    }
  }
  if (!take_prefix(source, "package")) return {};
  std::string folders(take_until(source, ';'));
  std::erase_if(folders, [](unsigned char letter) { return letter <= ' '; });
  std::ranges::replace(folders, '.', '/');
  return folders + '/';
}

std::string JavaSources::operator()(const std::string& path) {
  constexpr std::size_t kMaxKnownSources = 50'000;
  if (found_.size() >= kMaxKnownSources) found_.clear();
  const auto [known, is_new] = found_.try_emplace(path);
  if (is_new) known->second = search(path);
  return known->second;
}

std::string JavaSources::search(const std::string& path) {
  if (path.starts_with('/') || path.find("..") != std::string::npos) return path;
  if (!program_) read_command_line();
  if (path == launched_path_) return launched_file_;
  const std::string root = program_->root().value_or("");
  for (const std::filesystem::path& folder : folders_) {
    const std::string file = (folder / path).lexically_normal();
    if (std::error_code error; std::filesystem::is_regular_file(root + file, error)) return file;
  }
  return path;
}

void JavaSources::read_command_line() {
  constexpr std::size_t kMaxFolders = 32;
  constexpr std::size_t kMaxEntries = 256;
  program_ = Program::of_process(pid_);
  std::error_code error;
  const auto start = std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", pid_), error);
  if (error) return;
  const std::string words = procfs::read(pid_, "cmdline").value_or("");
  std::string_view previous;
  for (std::string_view rest = words; !rest.empty();) {
    const std::string_view word = take_until(rest, '\0');
    if (word.ends_with(".java") && launched_file_.empty())
      add_launched_file((start / word).lexically_normal());
    const bool is_class_path =
        previous == "-cp" || previous == "-classpath" || previous == "--class-path";
    // Without -d, javac puts each class beside its source.
    for (std::string_view entries = is_class_path ? word : ""; !entries.empty();) {
      const std::string_view entry = take_until(entries, ':');
      if (!entry.ends_with(".jar") && folders_.size() < kMaxFolders)
        folders_.push_back(start / entry);
    }
    previous = word;
  }
  for (const char* below : {"", "src", "src/main/java", "src/test/java"})
    folders_.push_back(start / below);
  // A build of several modules runs in their parent folder, and a module's tests in its own.
  const bool is_module = std::filesystem::exists(start.parent_path() / "pom.xml", error);
  std::filesystem::directory_iterator entry(is_module ? start.parent_path() : start, error);
  for (std::size_t seen = 0; !error && entry != end(entry) && seen < kMaxEntries; ++seen) {
    const std::filesystem::path sources = entry->path() / "src/main/java";
    if (folders_.size() < 2 * kMaxFolders && std::filesystem::is_directory(sources, error))
      folders_.push_back(sources);
    entry.increment(error);
  }
}

/// The file need not lie in the folders of its package. Its name alone is not enough, because the
/// JDK's launcher has a Main.java of its own.
void JavaSources::add_launched_file(const std::filesystem::path& file) {
  const OpenedFile opened = program_->open(file);
  const std::optional<Bytes> source =
      opened ? read_regular_file(opened.descriptor_path(), kMaxSourceBytes) : std::nullopt;
  if (!source) return;
  launched_file_ = file;
  launched_path_ = package_folders(source->data) + file.filename().string();
  // Since Java 22, the launcher also compiles the other files of the same tree.
  if (std::string_view tree = launched_file_; take_suffix(tree, '/' + launched_path_))
    folders_.emplace_back(tree);
}

}  // namespace stackwire::native
