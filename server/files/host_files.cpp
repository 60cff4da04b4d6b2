#include "server/files/host_files.h"

#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/native/machine/byte_reader.h"
#include "server/files/deleted_files.h"
#include "server/files/jit_files.h"
#include "server/files/lazy_file.h"
#include "server/files/local_sources.h"
#include "server/system/procfs.h"
#include "server/system/read_file.h"

namespace stackwire {
namespace {

/// Reads /sys/kernel/notes, which is a sequence of ELF notes: see "Notes (Nhdr)" in elf(5).
std::string running_kernel_build_id() {
  constexpr std::uint32_t kBuildIdNote = 3;  // NT_GNU_BUILD_ID
  const Bytes notes = read_regular_file("/sys/kernel/notes").value_or(Bytes{});
  for (native::ByteReader in(notes.data); !in.rest().empty();) {
    const std::uint64_t name_size = in.u32();
    const std::uint64_t size = in.u32();
    const std::uint32_t type = in.u32();
    const std::string_view name = in.text((name_size + 3) / 4 * 4);
    const std::string_view content = in.bytes((size + 3) / 4 * 4).substr(0, size);
    if (type == kBuildIdNote && name == "GNU") return to_hex(content);
  }
  return {};
}

bool is_running(const native::FileAccess::Kernel& kernel) {
  return !kernel ||
         (kernel->build_id.empty() ? kernel->release == procfs::setting("kernel/osrelease")
                                   : kernel->build_id == running_kernel_build_id());
}

std::optional<Bytes> first_readable(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (std::optional<Bytes> content = read_regular_file(path)) return content;
  }
  return std::nullopt;
}

bool has_inode(const std::string& path, std::uint64_t inode) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_ino == inode;
}

void add_file(native::FileImages& found, std::unique_ptr<native::FileImage> file) {
  if (file) found.push_back(std::move(file));
}

/// The file at the path of a mapping, in the program's root directory or in ours.
std::unique_ptr<LazyFile> open_mapped_path(const Program& program, const std::string& root,
                                           const std::string& path, std::uint64_t inode) {
  OpenedFile file =
      open_with_rights(root == "/" ? program.rights_here() : program.rights, root, path);
  if (file.error == EACCES) {
    // A daemon maps its libraries before it gives up its privileges. The kernel reports a path
    // without links, so one that has any now was changed since, and may lead to any file.
    file = open_with_rights(FileRights::own(), root, path);
    for (const procfs::Map& map :
         inode == 0 ? procfs::executable_maps(program.pid) : std::vector<procfs::Map>()) {
      if (map.path == path) inode = map.inode;
    }
    const bool is_mapped = inode != 0 ? file.status.st_ino == inode : !program.has_own_root;
    if (file.real_path != path || !is_mapped) return nullptr;
  }
  return LazyFile::open(std::move(file), root + path, LazyFile::Reached::by_path);
}

/// Adds the files that may be the one which a running process has mapped. See proc(5) for each
/// link.
void add_mapped_files(native::FileImages& found, int pid, const std::string& path,
                      std::uint64_t inode) {
  constexpr auto kThroughProcess = LazyFile::Reached::through_process;
  // This comes first so that the process's rights are known later, when it may have exited.
  const Program program = Program::of_process(pid);
  // A file that was deleted or replaced since can only be reached through the process.
  const std::string executable = fmt::format("/proc/{}/exe", pid);
  if (inode != 0 && has_inode(executable, inode))
    return add_file(found, LazyFile::open(executable, kThroughProcess));
  if (path.ends_with(native::kDeletedSuffix)) {
    for (const procfs::Map& map :
         inode != 0 ? procfs::executable_maps(pid) : std::vector<procfs::Map>()) {
      if (map.inode == inode && map.path == path)
        return add_file(found, open_deleted_file(pid, map));
    }
    return;
  }
  // The process's own root is right in any mount namespace. Ours still works once the process has
  // exited.
  const std::optional<std::string> root = program.root();
  if (root) add_file(found, open_mapped_path(program, *root, path, inode));
  if (inode == 0 || has_inode(path, inode) || (!program.has_own_root && !program.is_gone))
    add_file(found, open_mapped_path(program, "/", path, inode));
  // perf events give a build id in place of the inode.
  std::error_code error;
  const std::string target = std::filesystem::read_symlink(executable, error);
  if (inode == 0 &&
      (target == path + std::string(native::kDeletedSuffix) || (target == path && found.empty())))
    add_file(found, LazyFile::open(executable, kThroughProcess));
}

}  // namespace

HostFiles::HostFiles(Processes processes, std::vector<std::string> symfs)
    : processes_(processes), symfs_(std::move(symfs)) {
  for (const std::string& folder : symfs_) {
    std::error_code error;
    if (!std::filesystem::is_directory(folder, error))
      throw Error(folder + ": --symfs needs a folder");
  }
}

std::vector<std::string> HostFiles::under_symfs(const std::string& named) const {
  // The path is normalized as an absolute one, so that `..` cannot leave the folder.
  const std::string path = std::filesystem::path('/' + named).lexically_normal();
  std::vector<std::string> places;
  for (const std::string& folder : symfs_) {
    places.push_back(fmt::format("{}/{}", folder, path));
    if (const std::size_t ids = path.find("/.build-id/"); ids != std::string::npos) {
      places.push_back(folder + path.substr(ids));
    }
    places.push_back(folder + '/' + path.substr(path.rfind('/') + 1));
  }
  return places;
}

native::FileImages HostFiles::copies_under_symfs(const std::string& path) const {
  native::FileImages found;
  // The time of a copy under --symfs says nothing about when the process mapped the original.
  for (const std::string& copy : under_symfs(path))
    add_file(found, LazyFile::open(copy, LazyFile::Reached::for_recorded_process));
  return found;
}

native::FileImages HostFiles::candidates(int pid, const std::string& path,
                                         std::uint64_t inode) const {
  native::FileImages found = copies_under_symfs(path);
  if (path.starts_with('/') && processes_ == Processes::live) {
    add_mapped_files(found, pid, path, inode);
  } else if (path.starts_with('/') && processes_ == Processes::recorded) {
    add_file(found, LazyFile::open(path, LazyFile::Reached::at_recorded_path));
  }
  return found;
}

std::unique_ptr<native::FileImage> HostFiles::deleted_file(int pid, const std::string& path,
                                                           std::uint64_t address) const {
  if (processes_ != Processes::live || !path.starts_with('/')) return nullptr;
  const std::string deleted =
      path.ends_with(native::kDeletedSuffix) ? path : path + std::string(native::kDeletedSuffix);
  for (const procfs::Map& map : procfs::executable_maps(pid)) {
    if (map.start <= address && address < map.end && map.path == deleted)
      return open_deleted_file(pid, map);
  }
  return nullptr;
}

native::FileImages HostFiles::named_files(int pid, const std::string& path) const {
  if (processes_ != Processes::live || !path.starts_with('/')) return candidates(pid, path, 0);
  native::FileImages found = copies_under_symfs(path);
  const Program program = Program::of_process(pid);
  constexpr auto kByPath = LazyFile::Reached::by_path;
  if (const std::optional<std::string> root = program.root())
    add_file(found,
             LazyFile::open(open_with_rights(program.rights, *root, path), *root + path, kByPath));
  add_file(found,
           LazyFile::open(open_with_rights(program.rights_here(), "/", path), path, kByPath));
  return found;
}

bool HostFiles::may_open(int pid, native::FileImage& from, const std::string& path) const {
  if (processes_ != Processes::live) return true;
  std::error_code error;
  const std::filesystem::path link = path_of_descriptor(from.descriptor());
  const std::string place = std::filesystem::read_symlink(link, error).parent_path() / path;
  return !std::filesystem::exists(place, error) || may_read(pid, place);
}

bool HostFiles::may_read_mapping(int pid, std::string_view mapping) const {
  if (processes_ != Processes::live) return true;
  const auto start = reinterpret_cast<std::uintptr_t>(mapping.data());
  const std::size_t page = getpagesize();
  const std::string link = fmt::format("/proc/self/map_files/{:x}-{:x}", start,
                                       start + (mapping.size() + page - 1) / page * page);
  std::error_code error;
  return may_read(pid, std::filesystem::read_symlink(link, error));
}

bool HostFiles::may_read(int pid, const std::string& path) const {
  // The --symfs folders are trusted, because the user chose them.
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  const auto holds_it = [&](const std::string& folder) {
    return lies_under(real, std::filesystem::weakly_canonical(folder, error));
  };
  return (std::ranges::any_of(symfs_, holds_it) && std::filesystem::is_regular_file(real, error)) ||
         open_with_rights(Program::of_process(pid).rights_here(), "/", path);
}

native::FileImages HostFiles::by_build_id(Part part, const std::string& build_id) const {
  if (processes_ == Processes::live || build_id.size() <= 2 ||
      build_id.find_first_not_of("0123456789abcdef") != std::string::npos)
    return {};
  std::vector<std::string> caches = symfs_;
  if (processes_ == Processes::recorded) {
    if (const char* chosen = std::getenv("PERF_BUILDID_DIR")) caches.emplace_back(chosen);
    if (const char* home = std::getenv("HOME")) caches.push_back(std::string(home) + "/.debug");
  }
  native::FileImages found;
  for (const std::string& cache : caches) {
    const std::string path =
        fmt::format("{}/.build-id/{}/{}/{}", cache, build_id.substr(0, 2), build_id.substr(2),
                    part == Part::binary ? "elf" : "debug");
    if (auto file = LazyFile::open(path, LazyFile::Reached::for_recorded_process))
      found.push_back(std::move(file));
  }
  return found;
}

Diagnostic HostFiles::why_missing(const std::string& path) const {
  if (processes_ == Processes::uploaded) return FileAccess::why_missing(path);
  constexpr DiagnosticKind kBinaryNotFound{"binary_not_found",
                                           "{} was not found, so its code is unsymbolized."};
  return kBinaryNotFound(path);
}

std::optional<std::int64_t> HostFiles::time_of_recording(const std::string& path) const {
  struct stat status{};
  if (processes_ != Processes::recorded || stat(path.c_str(), &status) != 0) return std::nullopt;
  return stamp_of(status).modified;
}

native::JitFile HostFiles::jit_file_under_symfs(const std::string& path) const {
  const auto reached = processes_ == Processes::live ? LazyFile::Reached::by_path
                                                     : LazyFile::Reached::for_recorded_process;
  for (const std::string& place : under_symfs(path)) {
    if (std::unique_ptr<LazyFile> file = LazyFile::open(place, reached)) {
      file->allow_growth();
      return {std::move(file)};
    }
  }
  return {};
}

native::JitFile HostFiles::jit_map(int pid) const {
  const std::string path = fmt::format("/tmp/perf-{}.map", pid);
  native::JitFile copy = jit_file_under_symfs(path);
  if (copy.image || processes_ == Processes::uploaded) return copy;
  return processes_ == Processes::live ? open_live_jit_map(Program::of_process(pid))
                                       : open_recorded_jit_file(pid, path);
}

native::JitFile HostFiles::jit_dump(int pid, const std::string& path) const {
  native::JitFile copy = jit_file_under_symfs(path);
  if (copy.image || processes_ == Processes::uploaded || !path.starts_with('/')) return copy;
  return processes_ == Processes::live ? open_live_jit_dump(Program::of_process(pid), path)
                                       : open_recorded_jit_file(pid, path);
}

std::optional<Bytes> HostFiles::kernel_symbols(const Kernel& kernel) const {
  const std::string path = "/proc/kallsyms";
  std::vector<std::string> places = kernel ? under_symfs(path) : std::vector<std::string>{};
  if (processes_ != Processes::uploaded && is_running(kernel)) places.push_back(path);
  return first_readable(places);
}

std::optional<Bytes> HostFiles::vdso(const Kernel& kernel) const {
  if (!is_running(kernel)) return std::nullopt;
  // The kernel maps the same vDSO into every 64-bit process, so our own will do.
  for (const procfs::Map& map : procfs::executable_maps(getpid())) {
    if (map.start != getauxval(AT_SYSINFO_EHDR)) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
    return Bytes::from({reinterpret_cast<const char*>(map.start), map.end - map.start});
  }
  return std::nullopt;
}

void HostFiles::copy_over_mapping(std::string_view mapping) const {
  // The kernel does the copying, so a file that was just shortened gives EFAULT and not SIGBUS.
  // Whatever is then missing reads as zeros.
  const Descriptor copy(memfd_create("stackwire", MFD_CLOEXEC));
  if (!copy || ftruncate(copy.get(), std::ssize(mapping)) != 0) return;
  for (std::string_view rest = mapping; !rest.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(copy.get(), rest.data(), rest.size()));
    if (count <= 0) break;
    rest.remove_prefix(count);
  }
  // If this fails, the old mapping stays.
  // NOLINTNEXTLINE(bugprone-unused-return-value): a failure leaves the old mapping.
  static_cast<void>(mmap(const_cast<char*>(mapping.data()), mapping.size(), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_FIXED, copy.get(), 0));
}

}  // namespace stackwire
