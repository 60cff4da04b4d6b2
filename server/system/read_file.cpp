#include "server/system/read_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <array>
#include <cstdio>

#include "profile/base/encoding.h"
#include "server/system/mapping_guard.h"

namespace stackwire {
namespace {

void release_pages(std::string_view part) {
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(part.data()) % getpagesize();
  madvise(const_cast<char*>(part.data()) - into_page, part.size(), MADV_DONTNEED);
}

/// Maps the file over `room`, whose remaining pages supply the padding.
Bytes map_over(Bytes room, int file, const std::string& name) {
  if (mmap(const_cast<char*>(room.data.data()), room.data.size(), PROT_READ,
           MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED, file, 0) == MAP_FAILED) {
    throw system_failure(name);
  }
  // simdjson copies a string up to its closing quote, which it has seen in an earlier pass. If the
  // file has changed since, this quote in the padding stops it.
  const std::size_t page = getpagesize();
  const_cast<char*>(room.data.data())[(room.data.size() + page - 1) / page * page + 1] = '"';
  room.release = release_pages;
  return room;
}

Bytes room_for(std::size_t size, const std::string& name, ZerosFor use = ZerosFor::mapping_over) {
  std::optional<Bytes> room = reserve_zeros(size, use);
  if (!room) throw system_failure(name);
  return std::move(*room);
}

/// A long stream goes to an unnamed file, so that a pipe takes no more memory than a file does.
/// Nobody else can shorten that file, so it is mapped without a guard.
Bytes read_stream(int file, const std::string& name) {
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
  return spool ? map_over(room_for(size, name), fileno(spool.get()), name)
               : Bytes::from(std::move(content));
}

/// A file that is open for reading, and its status when it was opened.
class InputFile {
 public:
  explicit InputFile(const std::string& path)
      : path_(path), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_ || fstat(file_.get(), &opened_) != 0) throw system_failure(path);
    if (is_large()) tail_ = read_tail();
  }

  Bytes copy() {
    if (!is_large()) return read_stream(file_.get(), path_);
    Bytes room = room_for(opened_.st_size, path_, ZerosFor::writing);
    const std::span<char> content(const_cast<char*>(room.data.data()), room.data.size());
    const bool is_whole = read_at(file_.get(), 0, content);
    if (!is_whole && !has_changed()) throw system_failure(path_);
    check_unchanged();
    return room;
  }

  void lend_to(const std::function<void(Bytes)>& use) {
    if (!is_large()) return use(copy());
    // The guard shares the room's lifetime: a reader frees the room as soon as it has unpacked a
    // gzip, and the addresses may then go to something else.
    struct Mapping {
      Bytes room;
      std::optional<MappingGuard> guard;
      bool& faulted;
      ~Mapping() { faulted = guard && guard->has_faulted(); }
    };
    std::shared_ptr<Mapping> mapping(new Mapping{room_for(opened_.st_size, path_), {}, faulted_});
    mapping->guard = MappingGuard::watch(mapping->room.data);
    if (!mapping->guard) return use(copy());
    Bytes bytes = map_over(mapping->room, file_.get(), path_);
    bytes.owner = std::move(mapping);
    try {
      use(std::exchange(bytes, {}));
    } catch (const std::exception&) {
      check_unchanged();
      throw;
    }
    check_unchanged();
  }

 private:
  /// The files of /proc and /sys claim to be small or empty, and cannot be mapped.
  [[nodiscard]] bool is_large() const {
    return S_ISREG(opened_.st_mode) && opened_.st_size > (64 << 10);
  }

  /// The last bytes before the place where the file ended when it was opened.
  [[nodiscard]] std::string read_tail() const {
    std::string tail(4096, '\0');
    return read_at(file_.get(), opened_.st_size - tail.size(), tail) ? tail : "";
  }

  [[nodiscard]] bool has_changed() const {
    struct stat now{};
    if (faulted_ || fstat(file_.get(), &now) != 0 || read_tail() != tail_) return true;
    // A perf.data may be read while perf is still adding to it.
    return now.st_size <= opened_.st_size && (now.st_mtim.tv_sec != opened_.st_mtim.tv_sec ||
                                              now.st_mtim.tv_nsec != opened_.st_mtim.tv_nsec);
  }

  void check_unchanged() const {
    if (has_changed())
      throw Error(path_ + ": it was rewritten or shortened while it was being read");
  }

  std::string path_;
  Descriptor file_;
  struct stat opened_{};
  std::string tail_;
  bool faulted_ = false;
};

}  // namespace

Bytes read_file(const std::string& path) {
  return path == "-" ? read_stream(STDIN_FILENO, "standard input") : InputFile(path).copy();
}

void with_file(const std::string& path, const std::function<void(Bytes)>& use) {
  path == "-" ? use(read_file(path)) : InputFile(path).lend_to(use);
}

std::optional<Bytes> read_regular_file(const std::string& path, std::size_t max_bytes) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      std::cmp_greater(status.st_size, max_bytes)) {
    return std::nullopt;
  }
  try {
    return InputFile(path).copy();
  } catch (const Error&) {
    return std::nullopt;
  }
}

Descriptor open_regular_file(const std::string& path, struct stat& status) {
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return file;
}

bool read_at(int file, std::size_t offset, std::span<char> room) {
  while (!room.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(file, room.data(), room.size(), static_cast<off_t>(offset)));
    if (count <= 0) return false;
    offset += count;
    room = room.subspan(count);
  }
  return true;
}

std::optional<Bytes> reserve_zeros(std::size_t size, ZerosFor use) {
  const std::size_t page = getpagesize();
  const std::size_t last_page = (size + page - 1) / page * page;
  const std::size_t padded = last_page + page;
  void* start = mmap(nullptr, padded, use == ZerosFor::writing ? PROT_READ | PROT_WRITE : PROT_READ,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return std::nullopt;
  std::shared_ptr<void> owner(start, [padded](void* address) { munmap(address, padded); });
  if (mprotect(static_cast<char*>(start) + last_page, page, PROT_READ | PROT_WRITE) != 0)
    return std::nullopt;
  return Bytes{{static_cast<const char*>(start), size}, std::move(owner)};
}

}  // namespace stackwire
