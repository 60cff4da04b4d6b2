#include "server/system/read_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>

#include "profile/readers/decode.h"
#include "server/system/descriptor.h"

namespace stackwire {
namespace {

Bytes map_file(int file, std::size_t size, const std::string& name) {
  // The file lies over a longer anonymous mapping, which supplies the padding. The pages are
  // private and writable because libelf converts and decompresses sections in place.
  const std::size_t padded = size + Bytes::kPadding;
  constexpr int kAccess = PROT_READ | PROT_WRITE;
  constexpr int kFlags = MAP_PRIVATE | MAP_NORESERVE;
  void* start = mmap(nullptr, padded, kAccess, kFlags | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw system_failure(name);
  std::shared_ptr<void> owner(start, [padded](void* address) { munmap(address, padded); });
  if (mmap(start, size, kAccess, kFlags | MAP_FIXED, file, 0) == MAP_FAILED) {
    throw system_failure(name);
  }
  return {{static_cast<const char*>(start), size}, std::move(owner)};
}

Bytes read_stream(int file, const std::string& name) {
  std::string content;
  std::array<char, std::size_t{64} << 10> block{};
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file, block.data(), block.size()))) {
    if (count < 0) throw system_failure(name);
    if (content.size() + count > kMaxDecodedBytes) {
      throw Error(name + ": a stream is limited to 4 GiB; save it as a file");
    }
    content.append(block.data(), count);
  }
  return Bytes::from(std::move(content));
}

}  // namespace

Bytes read_file(const std::string& path) {
  if (path == "-") return read_stream(STDIN_FILENO, "standard input");
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw system_failure(path);
  // The files of /proc claim to be empty.
  return S_ISREG(status.st_mode) && status.st_size > 0 ? map_file(file.get(), status.st_size, path)
                                                       : read_stream(file.get(), path);
}

std::optional<Bytes> read_regular_file(const std::string& path) {
  struct stat status{};
  if (path == "-" || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  try {
    return read_file(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace stackwire
