#include "server/system/host_files.h"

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
#include "server/system/lazy_file.h"
#include "server/system/procfs.h"
#include "server/system/read_file.h"

namespace stackwire {
namespace {

/// /sys/kernel/notes is a row of ELF notes: see "Notes (Nhdr)" in elf(5).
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

struct Place {
  std::string path;
  LazyFile::Reached reached = LazyFile::Reached::by_path;
};

/// Where to find the file that a running process has mapped. See proc(5) for each link.
std::vector<Place> live_places(int pid, const std::string& path, std::uint64_t inode) {
  constexpr auto kThroughProcess = LazyFile::Reached::through_process;
  constexpr std::string_view kDeleted = " (deleted)";
  // A file that was deleted or replaced since can only be reached through the process.
  const std::string program = fmt::format("/proc/{}/exe", pid);
  if (inode != 0 && has_inode(program, inode)) return {{program, kThroughProcess}};
  if (path.ends_with(kDeleted)) {
    for (const procfs::Map& map : procfs::executable_maps(pid)) {
      if (map.inode == inode) {
        return {{fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, map.start, map.end),
                 kThroughProcess}};
      }
    }
    return {};
  }
  // The process's own root is right in any mount namespace. The plain path still works once the
  // process has exited.
  std::vector<Place> places = {{fmt::format("/proc/{}/root{}", pid, path)}};
  if (inode == 0 || has_inode(path, inode)) places.push_back({path});
  // perf events give a build id in place of the inode.
  std::error_code error;
  if (inode == 0 && std::filesystem::read_symlink(program, error) == path + std::string(kDeleted))
    places.push_back({program, kThroughProcess});
  return places;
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
  // As from a root, no number of `..` leads out of the folder.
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

native::FileImages HostFiles::candidates(int pid, const std::string& path,
                                         std::uint64_t inode) const {
  // The time of a copy under --symfs says nothing about when the process mapped the original.
  constexpr auto kRecorded = LazyFile::Reached::for_recorded_process;
  std::vector<Place> places;
  for (std::string& copy : under_symfs(path)) places.push_back({std::move(copy), kRecorded});
  if (path.starts_with('/') && processes_ == Processes::live) {
    std::ranges::copy(live_places(pid, path, inode), std::back_inserter(places));
  } else if (path.starts_with('/') && processes_ == Processes::recorded) {
    places.push_back({path, kRecorded});
  }
  native::FileImages found;
  for (const Place& place : places) {
    if (auto file = LazyFile::open(place.path, place.reached)) found.push_back(std::move(file));
  }
  return found;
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

std::string HostFiles::why_missing(const std::string& path) const {
  if (processes_ == Processes::uploaded) return FileAccess::why_missing(path);
  return path +
         " was not found, so its code has no names. Put a copy under a folder, and pass that as "
         "--symfs.";
}

std::unique_ptr<native::FileImage> HostFiles::jit_map(int pid) const {
  const std::string path = fmt::format("/tmp/perf-{}.map", pid);
  std::vector<std::string> places = under_symfs(path);
  if (processes_ == Processes::live) {
    places.push_back(fmt::format("/proc/{}/root/tmp/perf-{}.map", pid,
                                 procfs::status_number(pid, "NSpid").value_or(pid)));
  }
  if (processes_ != Processes::uploaded) places.push_back(path);
  const auto reached = processes_ == Processes::live ? LazyFile::Reached::by_path
                                                     : LazyFile::Reached::for_recorded_process;
  for (const std::string& place : places) {
    if (std::unique_ptr<LazyFile> file = LazyFile::open(place, reached)) {
      file->allow_growth();
      return file;
    }
  }
  return nullptr;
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
