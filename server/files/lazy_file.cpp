#include "server/files/lazy_file.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "server/system/read_file.h"

namespace stackwire {
namespace {

/// For parts smaller than this, copying is cheaper than mapping.
constexpr std::size_t kSmallestMappedPart = std::size_t{1} << 20;
constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

std::size_t page_bytes() { return getpagesize(); }

Timestamp last_change_of(const native::FileStamp& stamp, LazyFile::Reached reached) {
  // `cp -p` sets the modification time back, so only the status time tells that a path has new
  // content. But that also moves when a file is unlinked, which a running program's may well be.
  const Duration changed(reached == LazyFile::Reached::through_process
                             ? std::min(stamp.modified, stamp.status_changed)
                             : stamp.status_changed);
  const Duration now = std::chrono::system_clock::now().time_since_epoch();
  // A time in the future comes from the clock of a file server, and says nothing.
  if (changed > now || changed < Duration{}) return Timestamp(-kMaxTime);
  return monotonic_now() - (now - changed);
}

}  // namespace

native::FileStamp stamp_of(const struct stat& status) {
  const auto nanoseconds = [](const timespec& time) {
    // Unsigned, because a file can be given a time beyond the year 2262.
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
                                     time.tv_nsec);
  };
  return {status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size),
          nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

std::unique_ptr<LazyFile> LazyFile::open(const std::string& path, Reached reached) {
  OpenedFile source;
  source.file = open_regular_file(path, source.status);
  return open(std::move(source), path, reached);
}

std::unique_ptr<LazyFile> LazyFile::open(OpenedFile source, const std::string& path,
                                         Reached reached) {
  if (!source) return nullptr;
  std::optional<Bytes> room = reserve_zeros(source.status.st_size);
  if (!room) return nullptr;
  // Where huge pages are the default, each page that is copied would otherwise take 2 MiB.
  madvise(const_cast<char*>(room->data.data()), room->data.size(), MADV_NOHUGEPAGE);
  std::unique_ptr<LazyFile> opened(
      new LazyFile(std::move(*room), std::move(source.file), source.status, reached));
  // A path through /proc stops working when its process exits, and the file's own path is wrong
  // outside its container.
  std::error_code error;
  opened->paths_ = {path,
                    std::filesystem::read_symlink(path_of_descriptor(opened->file_.get()), error)};
  return opened;
}

int LazyFile::descriptor() {
  for (const std::string& path : paths_) {
    if (file_) break;
    if (const std::unique_ptr<LazyFile> again = open(path, Reached::by_path);
        again && again->stamp_ == stamp_)
      file_ = std::move(again->file_);
  }
  return file_.get();
}

LazyFile::LazyFile(Bytes room, Descriptor file, const struct stat& status, Reached reached)
    : FileImage(std::move(room)),
      file_(std::move(file)),
      reached_(reached),
      stamp_(stamp_of(status)),
      present_((stamp_.size + page_bytes() - 1) / page_bytes()) {
  if (reached == Reached::by_path || reached == Reached::through_process)
    unchanged_since_ = last_change_of(stamp_, reached);
}

std::optional<native::FileIdentity> LazyFile::identity() const {
  if (reached_ != Reached::at_recorded_path) return std::nullopt;
  // A small file has been read whole, and closed. Some file systems have no generations.
  struct stat status{};
  const Descriptor file = open_regular_file(paths_.front(), status);
  long generation = 0;
  // This is FS_IOC_GETVERSION, whose header conflicts with <sys/mount.h> in some versions of glibc.
  ioctl(file.get(), _IOR('v', 1, long), &generation);
  return native::FileIdentity{std::uint64_t{major(stamp_.device)} << 32 | minor(stamp_.device),
                              stamp_.inode, static_cast<std::uint32_t>(generation)};
}

LazyFile::Pages LazyFile::pages_touched_by(std::string_view part) const {
  if (part.empty()) return {};
  const std::size_t start = part.data() - extent().data();
  return {start / page_bytes(), (start + part.size() + page_bytes() - 1) / page_bytes()};
}

LazyFile::Pages LazyFile::pages_inside(std::string_view part) const {
  if (part.empty()) return {};
  const std::size_t start = part.data() - extent().data();
  const std::size_t first = (start + page_bytes() - 1) / page_bytes();
  return {first, std::max(first, (start + part.size()) / page_bytes())};
}

char* LazyFile::address_of(std::size_t page) const {
  return const_cast<char*>(extent().data()) + page * page_bytes();
}

bool LazyFile::is_unchanged() const {
  struct stat status{};
  if (fstat(file_.get(), &status) != 0) return false;
  const native::FileStamp now = stamp_of(status);
  if (may_grow_ && now.size > stamp_.size) return true;
  if (now.size != stamp_.size || now.modified != stamp_.modified) return false;
  if (now.status_changed == stamp_.status_changed || present_.empty() || !present_[0]) return true;
  // The file was renamed or unlinked, or else rewritten by a tool that resets its time, as
  // reproducible builds do. The first page shows which, because a linker puts the build id there.
  std::string head(std::min<std::size_t>(page_bytes(), stamp_.size), '\0');
  return read_at(file_.get(), 0, head) && head == first_page_;
}

bool LazyFile::read_pages(Pages pages) {
  const std::size_t offset = pages.first * page_bytes();
  const std::span<char> room(address_of(pages.first),
                             std::min(pages.last * page_bytes(), extent().size()) - offset);
  if (room.size() >= kHugePageBytes) madvise(room.data(), room.size(), MADV_HUGEPAGE);
  // The check comes second: a write moves the file's time before it changes the content.
  if (!read_at(file_.get(), offset, room) || !is_unchanged()) return false;
  if (pages.first == 0) first_page_.assign(room.data(), std::min(room.size(), page_bytes()));
  return true;
}

bool LazyFile::copy_in(std::string_view part) {
  const Pages wanted = pages_touched_by(part);
  for (std::size_t page = wanted.first; page < wanted.last; ++page) {
    if (present_[page]) continue;
    const std::size_t first = page;
    while (page < wanted.last && !present_[page]) ++page;
    if (failed_ || !read_pages({first, page})) {
      failed_ = true;
      return false;
    }
    for (std::size_t read = first; read < page; ++read) present_[read] = true;
    present_count_ += page - first;
    if (present_count_ == present_.size() && mapped_.empty()) file_ = {};
  }
  return true;
}

bool LazyFile::map_pages(Pages pages) {
  return mmap(address_of(pages.first), (pages.last - pages.first) * page_bytes(),
              PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_NORESERVE, file_.get(),
              static_cast<off_t>(pages.first * page_bytes())) != MAP_FAILED;
}

void LazyFile::clear_pages(Pages pages) {
  if (mmap(address_of(pages.first), (pages.last - pages.first) * page_bytes(),
           PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
           0) == MAP_FAILED) {
    failed_ = true;
  }
}

bool LazyFile::map_in(std::string_view part) {
  const Pages inner = pages_inside(part);
  const auto is_absent = [&] {
    for (std::size_t page = inner.first; page < inner.last; ++page) {
      if (present_[page]) return false;
    }
    return true;
  };
  if (part.size() >= kSmallestMappedPart && !failed_ && is_absent()) {
    std::optional<MappingGuard> guard =
        MappingGuard::watch({address_of(inner.first), address_of(inner.last)});
    if (guard && map_pages(inner)) {
      mapped_.push_back({inner, std::move(*guard)});
      for (std::size_t page = inner.first; page < inner.last; ++page) present_[page] = true;
      present_count_ += inner.last - inner.first;
    }
  }
  return copy_in(part);  // Copy the pages at both ends, which the part shares with its neighbours.
}

bool LazyFile::mapped_parts_hold() {
  if (mapped_.empty()) return true;
  const auto has_faulted = [](const MappedPart& part) { return part.guard.has_faulted(); };
  if (!failed_ && (std::ranges::any_of(mapped_, has_faulted) || !is_unchanged())) failed_ = true;
  return !failed_;
}

void LazyFile::discard(std::string_view part) {
  const Pages inner = pages_inside(part);
  if (inner.first == inner.last) return;
  madvise(address_of(inner.first), (inner.last - inner.first) * page_bytes(), MADV_DONTNEED);
  discarded_count_ += inner.last - inner.first;
}

std::size_t LazyFile::bytes_held() const {
  std::size_t pages = present_count_ - std::min(discarded_count_, present_count_);
  // Mapped pages do not count, because the kernel can reclaim them and `close` drops them.
  for (const MappedPart& part : mapped_)
    pages -= std::min(pages, part.pages.last - part.pages.first);
  return pages * page_bytes();
}

void LazyFile::close() {
  for (const MappedPart& part : mapped_) clear_pages(part.pages);
  file_ = {};
}

void LazyFile::reopen(FileImage& same) {
  auto* other = dynamic_cast<LazyFile*>(&same);
  const bool is_whole = present_count_ == present_.size() && mapped_.empty();
  if (other == nullptr || file_ || is_whole) return;
  file_ = std::move(other->file_);
  stamp_ = other->stamp_;
  for (const MappedPart& part : mapped_) {
    if (!map_pages(part.pages)) failed_ = true;
  }
}

}  // namespace stackwire
