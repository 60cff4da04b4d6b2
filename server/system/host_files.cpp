#include "server/system/host_files.h"

#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "profile/base/error.h"
#include "profile/native/machine/byte_reader.h"
#include "profile/native/records/perf_record.h"
#include "server/system/procfs.h"
#include "server/system/read_file.h"

namespace stackwire {
namespace {

std::string running_kernel_build_id() {
  constexpr std::uint32_t kBuildIdNote = 3;
  const Bytes notes = read_regular_file("/sys/kernel/notes").value_or(Bytes{});
  for (native::ByteReader in(notes.data); !in.rest().empty();) {
    const std::uint64_t name_size = in.u32();
    const std::uint64_t size = in.u32();
    const std::uint32_t type = in.u32();
    const std::string_view name = in.text((name_size + 3) / 4 * 4);
    const std::string_view content = in.bytes((size + 3) / 4 * 4).substr(0, size);
    if (type == kBuildIdNote && name == "GNU") return native::to_hex(content);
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

/// Where the file is that a running process has mapped.
std::vector<std::string> live_places(int pid, const std::string& path, std::uint64_t inode) {
  const std::string program = fmt::format("/proc/{}/exe", pid);
  // Replaced since, it can only be reached through the process.
  if (inode != 0 && has_inode(program, inode)) return {program};
  if (path.ends_with(" (deleted)")) {
    for (const procfs::Map& map : procfs::executable_maps(pid)) {
      if (map.inode == inode)
        return {fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, map.start, map.end)};
    }
    return {};
  }
  // The first is right in any mount namespace, and the second also once the process has exited.
  const std::string own_view = fmt::format("/proc/{}/root{}", pid, path);
  if (inode != 0 && !has_inode(path, inode)) return {own_view};
  return {own_view, path};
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

std::vector<std::string> HostFiles::under_symfs(const std::string& path) const {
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

std::vector<Bytes> HostFiles::candidates(int pid, const std::string& path,
                                         std::uint64_t inode) const {
  std::vector<std::string> places = under_symfs(path);
  if (path.starts_with('/')) {
    for (std::string& place :
         processes_ == Processes::live ? live_places(pid, path, inode) : std::vector{path}) {
      places.push_back(std::move(place));
    }
  }
  std::vector<Bytes> found;
  for (const std::string& place : places) {
    if (std::optional<Bytes> content = read_regular_file(place))
      found.push_back(std::move(*content));
  }
  return found;
}

std::optional<Bytes> HostFiles::jit_map(int pid) const {
  const std::string path = fmt::format("/tmp/perf-{}.map", pid);
  std::vector<std::string> places = under_symfs(path);
  if (processes_ == Processes::live) {
    places.push_back(fmt::format("/proc/{}/root/tmp/perf-{}.map", pid,
                                 procfs::status_number(pid, "NSpid").value_or(pid)));
  }
  places.push_back(path);
  return first_readable(places);
}

std::optional<Bytes> HostFiles::kernel_symbols(const Kernel& kernel) const {
  const std::string path = "/proc/kallsyms";
  std::vector<std::string> places = kernel ? under_symfs(path) : std::vector<std::string>{};
  if (is_running(kernel)) places.push_back(path);
  return first_readable(places);
}

std::optional<Bytes> HostFiles::vdso(const Kernel& kernel) const {
  if (!is_running(kernel)) return std::nullopt;
  // The kernel gives every 64-bit process the same one.
  for (const procfs::Map& map : procfs::executable_maps(getpid())) {
    if (map.start != getauxval(AT_SYSINFO_EHDR)) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
    return Bytes::from({reinterpret_cast<const char*>(map.start), map.end - map.start});
  }
  return std::nullopt;
}

}  // namespace stackwire
