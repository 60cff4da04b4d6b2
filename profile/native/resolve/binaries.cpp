#include "profile/native/resolve/binaries.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "profile/native/resolve/symbol_store.h"

namespace stackwire::native {
namespace {

constexpr DiagnosticKind kBuildIdMismatch{
    "build_id_mismatch", "{} has the build id {}, but {} was recorded, so its code has no names."};
constexpr DiagnosticKind kBinaryRebuilt{
    "binary_rebuilt",
    "{} was rebuilt or replaced after it was recorded, so its code has no names."};
constexpr DiagnosticKind kBinaryRewritten{
    "binary_rewritten",
    "{} was rewritten before it had been read, so some of its code has no names."};
constexpr DiagnosticKind kKernelSymbolsMissing{
    "kernel_symbols_missing",
    "The kernel's functions have no names. They need a readable /proc/kallsyms of the kernel that "
    "recorded."};

/// The names that the kernel and perf give to memory that has no file on disk.
bool is_anonymous(std::string_view path) {
  constexpr std::array<std::string_view, 6> kStarts = {"//anon", "[anon",          "[heap]",
                                                       "[stack", "/anon_hugepage", "/dev/zero"};
  return path.empty() ||
         std::ranges::any_of(kStarts, [&](auto start) { return path.starts_with(start); });
}

/// Whether the file is in the format of Windows, as the precompiled libraries of .NET are.
bool is_pe_file(FileImage& image) {
  const std::string_view magic = image.extent().substr(0, 2);
  return image.copy_in(magic) && magic == "MZ";
}

/// perf pads a short id with zeros, and cuts one longer than 20 bytes.
bool same_build_id(std::string_view recorded, std::string_view found) {
  found = found.substr(0, 40);
  return !found.empty() && recorded.starts_with(found) &&
         recorded.find_first_not_of('0', found.size()) == std::string_view::npos;
}

/// The shorter build ids that linkers write have 8 or 16 bytes.
std::string without_padding(const std::string& recorded) {
  for (const std::size_t digits : {16, 32}) {
    if (recorded.find_first_not_of('0', digits) == std::string::npos)
      return recorded.substr(0, digits);
  }
  return recorded;
}

/// Whether the file at a recorded path is known to have changed since `map` was recorded.
bool has_changed_since(const FileImage& image, const MapRecord& map,
                       std::optional<std::int64_t> ended) {
  const std::optional<FileIdentity> now = image.identity();
  if (!now) return false;
  const bool is_new_generation =
      map.generation != 0 && now->generation != 0 && map.generation != now->generation;
  const bool is_other_file = map.inode != 0 && (map.inode != now->inode || is_new_generation);
  if (is_other_file && map.device == now->device) return true;
  // On another machine or in a container, an equal file has another inode. A package's file keeps
  // the time of its build, so only the time of its status tells when it was installed.
  return ended && (is_other_file ? image.stamp().status_changed : image.stamp().modified) > *ended;
}

}  // namespace

std::shared_ptr<const GivenSymbols> Binaries::given_for(const std::string& path) const {
  const auto found = facts_.symbols.find(path);
  return found == facts_.symbols.end() ? nullptr : found->second;
}

Binaries::Binaries(SymbolOptions options, BinaryFacts facts)
    : options_(std::move(options)), facts_(std::move(facts)) {
  if (!options_.store) options_.store = std::make_shared<SymbolStore>();
}

Binaries::~Binaries() { keep_only({}); }

Binary* Binaries::binary_for(const Record& record) {
  const auto& map = std::get<MapRecord>(record.body);
  if (is_anonymous(map.path) && !given_for(map.path)) return nullptr;
  std::string build_id = map.build_id;
  if (const auto listed = facts_.build_ids.find(map.path);
      build_id.empty() && listed != facts_.build_ids.end()) {
    build_id = listed->second;
  }
  const auto [entry, is_new] =
      by_mapping_.try_emplace({map.path, build_id, map.inode, map.generation});
  Found& found = entry->second;
  if (is_new) found = load(record.pid, map, build_id);
  if (!found.since || record.time >= *found.since) return found.binary;
  if (found.earlier == nullptr)
    found.earlier = load_earlier(record.pid, map, build_id, found.binary);
  return found.earlier;
}

Binary* Binaries::hold(const std::shared_ptr<Binary>& binary) {
  held_.try_emplace(binary.get(), binary);
  return binary.get();
}

FileImages Binaries::files_for(int pid, const MapRecord& map) const {
  if (map.in_kernel) return {};
  FileImages found = files().candidates(pid, map.path, map.inode);
  // A 32-bit process has another vDSO than ours, which is told by its low address.
  if (map.path == "[vdso]" && raw(map.start) > UINT32_MAX) {
    if (std::optional<Bytes> vdso = files().vdso(facts_.kernel))
      found.push_back(std::make_unique<FileImage>(std::move(*vdso)));
  }
  return found;
}

Binaries::Found Binaries::load(int pid, const MapRecord& map, const std::string& build_id) {
  const std::string& path = map.path;
  Binary::Origin origin{
      .path = path, .pid = pid, .is_kernel = map.in_kernel, .build_id = without_padding(build_id)};
  const std::shared_ptr<const GivenSymbols> given = given_for(path);
  if (path.starts_with('/') && !given) {
    origin.why_missing = options_.files->why_missing(path);
  }
  FileImages images = files_for(pid, map);
  bool may_ask_by_id = !build_id.empty() && !map.in_kernel && !given;
  for (std::size_t i = 0;; ++i) {
    if (i == images.size() && std::exchange(may_ask_by_id, false))
      std::ranges::move(files().by_build_id(FileAccess::Part::binary, build_id),
                        std::back_inserter(images));
    if (i == images.size()) break;
    // A PE file gives no names, but it is not missing, and another copy would not help.
    if (is_pe_file(*images[i])) origin.why_missing.reset();
    std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(images[i]));
    // A recording of a device names paths such as /lib/libc.so.6, which this machine has too.
    if (!elf || (facts_.arch != Arch::unknown && elf->arch() != facts_.arch &&
                 elf->arch() != narrow_arch(facts_.arch))) {
      continue;
    }
    if (!build_id.empty() && !same_build_id(build_id, elf->build_id())) {
      if (given) continue;
      origin.why_missing =
          kBuildIdMismatch(path, elf->build_id().empty() ? "(none)" : elf->build_id(), build_id);
      continue;
    }
    if (build_id.empty() && has_changed_since(elf->image(), map, facts_.ended)) {
      if (given) continue;
      origin.why_missing = kBinaryRebuilt(path);
      continue;
    }
    origin.why_missing.reset();
    std::optional<Timestamp> since = elf->image().unchanged_since();
    // A file's time is that of the kernel's last tick, so a file that was put there just after the
    // mapping can seem older. The inode alone proves nothing, since overlays report another one.
    constexpr Duration kLongestTick = std::chrono::milliseconds(10);
    if (since && map.inode != 0 && map.inode != elf->image().stamp().inode) *since += kLongestTick;
    // Symbols that came with this recording are of no use to another.
    return {hold(given ? std::make_shared<Binary>(options_, origin, std::move(elf), given)
                       : options_.store->get(options_, origin, std::move(elf))),
            since};
  }
  if (given) return {hold(std::make_shared<Binary>(options_, origin, nullptr, given))};
  if (const std::shared_ptr<Binary> stored = options_.store->find(path, build_id))
    return {hold(stored)};
  if (Binary* deleted = load_deleted(pid, map, build_id)) return {deleted};
  // A memfd that holds no ELF file has the code of a JIT.
  if (path.starts_with(kMemfdPrefix) && build_id.empty()) return {};
  return {hold(std::make_shared<Binary>(options_, origin, nullptr, nullptr))};
}

Binary* Binaries::load_deleted(int pid, const MapRecord& map, const std::string& build_id) {
  std::unique_ptr<FileImage> image =
      map.in_kernel ? nullptr : files().deleted_file(pid, map.path, raw(map.start));
  // Another file may have come to lie at that address.
  if (!image || (map.inode != 0 && image->stamp().inode != map.inode)) return nullptr;
  std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(image));
  if (!elf || (!build_id.empty() && !same_build_id(build_id, elf->build_id()))) return nullptr;
  return hold(options_.store->get(options_, {.path = map.path, .pid = pid}, std::move(elf)));
}

Binary* Binaries::load_earlier(int pid, const MapRecord& map, const std::string& build_id,
                               Binary* present) {
  if (!build_id.empty()) return present;  // The build id vouches for it, whatever its time.
  // A file that was rewritten in place has kept its inode, and has changed in the process too.
  if (Binary* deleted = map.path.ends_with(kDeletedSuffix) ? nullptr : load_deleted(pid, map, ""))
    return deleted;
  const Binary::Origin origin{.path = map.path, .why_missing = kBinaryRewritten(map.path)};
  return hold(std::make_shared<Binary>(options_, origin, nullptr, nullptr));
}

Diagnostics Binaries::diagnostics() const {
  Diagnostics all;
  const auto add = [&all](const Binary& binary) {
    if (std::optional<Diagnostic> diagnostic = binary.diagnostic())
      all.push_back(std::move(*diagnostic));
  };
  if (kernel_) add(*kernel_);
  for (const auto& [address, binary] : held_) add(*binary);
  std::ranges::sort(all, {}, &Diagnostic::arguments);
  return all;
}

void Binaries::keep_only(const std::set<const Binary*>& mapped) {
  by_mapping_.clear();
  if (std::erase_if(held_, [&](const auto& entry) { return !mapped.contains(entry.first); }) > 0)
    options_.store->trim();
}

std::shared_ptr<const GivenSymbols> Binaries::read_kernel_symbols() {
  kallsyms_ = files().kernel_symbols(facts_.kernel).value_or(Bytes{});
  std::vector<Symbol> symbols = parse_kallsyms(kallsyms_.data);
  if (symbols.empty()) return nullptr;
  std::uint64_t bias = 0;
  // perf names the mapping "[kernel.kallsyms]_text", and gives that symbol's address as its offset.
  if (kernel_map_ && raw(kernel_map_->offset) != 0) {
    const std::string_view anchor = std::string_view(kernel_map_->path).substr(kKernelPath.size());
    const auto now = std::ranges::find(symbols, anchor, &Symbol::name);
    if (now != symbols.end()) bias = now->start - raw(kernel_map_->offset);
  }
  if (bias != 0) {
    // The recording is of another boot. The kernel has moved as a whole, so one bias corrects its
    // symbols. Each module has moved on its own, so theirs are dropped.
    const std::uint64_t start = raw(kernel_map_->start) + bias;
    std::erase_if(symbols, [&](const Symbol& s) { return s.start - start >= kernel_map_->length; });
    symbols.push_back({.start = start + kernel_map_->length});
  }
  return std::make_shared<GivenSymbols>(GivenSymbols{SymbolTable(symbols), bias});
}

Binary& Binaries::kernel() {
  if (kernel_) return *kernel_;
  std::shared_ptr<const GivenSymbols> symbols = given_for(std::string(kKernelPath));
  if (!symbols) symbols = read_kernel_symbols();
  Binary::Origin origin{.path = "[kernel]", .is_kernel = true};
  if (!symbols) {
    origin.why_missing = kKernelSymbolsMissing();
  }
  return kernel_.emplace(options_, origin, nullptr, symbols);
}

}  // namespace stackwire::native
