#include "server/system/read_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>

#include "profile/base/encoding.h"
#include "server/system/descriptor.h"

namespace stackwire {
namespace {

void release_pages(std::string_view part) {
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(part.data()) % getpagesize();
  madvise(const_cast<char*>(part.data()) - into_page, part.size(), MADV_DONTNEED);
}

Bytes map_file(int file, std::size_t size, int access, const std::string& name) {
  // The file lies over a longer anonymous mapping, which supplies the padding.
  const std::size_t padded = size + Bytes::kPadding;
  constexpr int kFlags = MAP_PRIVATE | MAP_NORESERVE;
  void* start = mmap(nullptr, padded, access, kFlags | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw system_failure(name);
  std::shared_ptr<void> owner(start, [padded](void* address) { munmap(address, padded); });
  if (mmap(start, size, access, kFlags | MAP_FIXED, file, 0) == MAP_FAILED) {
    throw system_failure(name);
  }
  return {{static_cast<const char*>(start), size},
          std::move(owner),
          access == PROT_READ ? release_pages : nullptr};
}

/// What is long goes to a file with no name, so that a pipe takes no more memory than a file.
Bytes read_stream(int file, const std::string& name, int access) {
  constexpr std::size_t kKeptInMemory = std::size_t{16} << 20;
  std::string content;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> spool(nullptr, std::fclose);
  std::size_t size = 0;
  std::array<char, std::size_t{64} << 10> block;
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file, block.data(), block.size()))) {
    if (count < 0) throw system_failure(name);
    size += count;
    if (size > kMaxDecodedBytes)
      throw Error(name + ": a stream is limited to 4 GiB; save it as a file");
    content.append(block.data(), count);
    if (!spool && size > kKeptInMemory) spool.reset(std::tmpfile());
    if (!spool) continue;
    if (std::fwrite(content.data(), content.size(), 1, spool.get()) != 1 ||
        std::fflush(spool.get()) != 0) {
      throw system_failure("cannot keep " + name + " in /tmp");
    }
    content.clear();
  }
  return spool ? map_file(fileno(spool.get()), size, access, name)
               : Bytes::from(std::move(content));
}

Bytes open_and_read(const std::string& path, int access) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw system_failure(path);
  // The files of /proc and /sys claim to be small or empty, and cannot be mapped.
  constexpr off_t kWorthMapping = 64 << 10;
  return S_ISREG(status.st_mode) && status.st_size > kWorthMapping
             ? map_file(file.get(), status.st_size, access, path)
             : read_stream(file.get(), path, access);
}

}  // namespace

Bytes read_file(const std::string& path) {
  return path == "-" ? read_stream(STDIN_FILENO, "standard input", PROT_READ)
                     : open_and_read(path, PROT_READ);
}

std::optional<Bytes> read_regular_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  try {
    return open_and_read(path, PROT_READ | PROT_WRITE);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace stackwire
