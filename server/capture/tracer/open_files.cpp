#include "server/capture/tracer/open_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "server/system/procfs.h"

namespace stackwire::native::tracer {
namespace {

std::string descriptor_info(int tid, std::uint64_t descriptor) {
  return procfs::read(tid, fmt::format("fdinfo/{}", static_cast<int>(descriptor))).value_or("");
}

FileKind socket_kind(const std::string& path) {
  const std::string protocol = procfs::socket_protocol(path);
  return protocol.find("TCP") != std::string::npos || protocol == "UNIX-STREAM"
             ? FileKind::stream_socket
             : FileKind::other_socket;
}

/// The numbers are from the kernel's devices.txt.
FileKind device_kind(dev_t device) {
  const unsigned driver = major(device);
  const unsigned unit = minor(device);
  if (driver == 1 && (unit == 5 || unit == 7 || unit == 8 || unit == 9))
    return FileKind::endless_device;
  const bool is_terminal = driver == 4 || driver == 5 || (driver >= 136 && driver <= 143);
  return is_terminal ? FileKind::terminal : FileKind::other;
}

}  // namespace

FileKind file_kind(int tid, std::uint64_t descriptor) {
  const std::string path = fmt::format("/proc/{}/fd/{}", tid, static_cast<int>(descriptor));
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return FileKind::other;
  switch (file.st_mode & S_IFMT) {
    case S_IFREG: return FileKind::regular;
    case S_IFIFO: return FileKind::pipe;
    case S_IFSOCK: return socket_kind(path);
    case S_IFCHR: return device_kind(file.st_rdev);
    default: return FileKind::other;
  }
}

FileKind blocking_file_kind(int tid, std::uint64_t descriptor) {
  const FileKind kind = file_kind(tid, descriptor);
  if (kind != FileKind::pipe && kind != FileKind::terminal && !is_socket(kind)) return kind;
  const std::string info = descriptor_info(tid, descriptor);
  std::string_view flags = procfs::value_of(info, "flags");
  return (procfs::take_number(flags, 8) & O_NONBLOCK) != 0 ? FileKind::other : kind;
}

bool lacks_completions(int tid, std::uint64_t ring, std::uint32_t wanted) {
  const std::string info = descriptor_info(tid, ring);
  std::string_view head = procfs::value_of(info, "CqHead");
  std::string_view tail = procfs::value_of(info, "CqTail");
  if (head.empty() || info.find(fmt::format("res:{},", -ETIME)) != std::string::npos) return false;
  return static_cast<std::uint32_t>(procfs::take_number(tail) - procfs::take_number(head)) < wanted;
}

}  // namespace stackwire::native::tracer
