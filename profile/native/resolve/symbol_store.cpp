#include "profile/native/resolve/symbol_store.h"

#include <algorithm>
#include <vector>

namespace stackwire::native {
namespace {

/// A small file is read whole, which frees its descriptor. So is a fresh one, since the next build
/// may rewrite it before the last samples of this run have been named.
bool is_worth_copying_whole(const FileImage& image) {
  constexpr std::size_t kSmallBytes = std::size_t{64} << 10;
  constexpr std::size_t kFreshBytes = std::size_t{8} << 20;
  const std::optional<Timestamp> since = image.unchanged_since();
  const bool is_fresh = since && monotonic_now() - *since < std::chrono::minutes(10);
  return image.extent().size() <= (is_fresh ? kFreshBytes : kSmallBytes);
}

}  // namespace

std::shared_ptr<Binary> SymbolStore::get(const SymbolOptions& options, const Binary::Origin& origin,
                                         std::unique_ptr<ElfFile> elf) {
  FileImage& image = elf->image();
  Key key{elf->build_id(), origin.path, image.stamp()};
  // The containers of one image have the same file on different devices.
  if (!key.build_id.empty()) key.stamp = {.size = key.stamp.size, .modified = key.stamp.modified};

  const MutexLock lock(mutex_);
  Entry& entry = entries_[key];
  const bool is_closed = entry.idle_since.has_value();
  if (!entry.binary || entry.binary->is_damaged() ||
      (is_closed && !entry.binary->reopen_files(*elf, origin.pid))) {
    if (is_worth_copying_whole(image)) image.copy_in(image.extent());
    entry.binary = std::make_shared<Binary>(options, origin, std::move(elf), nullptr);
  }
  entry.idle_since.reset();
  return entry.binary;
}

std::shared_ptr<Binary> SymbolStore::find(const std::string& path, const std::string& build_id) {
  if (build_id.empty()) return nullptr;
  const MutexLock lock(mutex_);
  std::shared_ptr<Binary> newest;
  for (auto entry = entries_.lower_bound({build_id, path});
       entry != entries_.end() && entry->first.build_id == build_id && entry->first.path == path;
       ++entry) {
    newest = entry->second.binary;
  }
  return newest;
}

void SymbolStore::trim() {
  const MutexLock lock(mutex_);
  ++trims_;
  // Only the store hands out copies, under its lock, so a count of one cannot rise meanwhile.
  const auto is_idle = [](const Entry& entry) { return entry.binary.use_count() <= 1; };
  std::erase_if(entries_, [&](const auto& stored) {
    const std::shared_ptr<Binary>& binary = stored.second.binary;
    return is_idle(stored.second) && (!binary || !binary->is_resolved() || binary->is_damaged());
  });
  std::size_t bytes = 0;
  std::vector<std::map<Key, Entry>::iterator> idle;
  for (auto stored = entries_.begin(); stored != entries_.end(); ++stored) {
    Entry& entry = stored->second;
    bytes += entry.binary->bytes_held();
    if (!is_idle(entry)) continue;
    idle.push_back(stored);
    if (entry.idle_since) continue;
    entry.idle_since = trims_;
    entry.binary->close_files();
  }
  std::ranges::sort(idle, std::greater(), [](auto stored) { return stored->second.idle_since; });
  for (; !idle.empty() && (bytes > limits_.bytes || idle.size() > limits_.idle_binaries);
       idle.pop_back()) {
    bytes -= idle.back()->second.binary->bytes_held();
    entries_.erase(idle.back());
  }
}

std::size_t SymbolStore::size() const {
  const MutexLock lock(mutex_);
  return entries_.size();
}

}  // namespace stackwire::native
