#include "profile/native/binaries.h"

#include <fmt/core.h>

#include <algorithm>

namespace stackwire::native {
namespace {

bool is_anonymous(std::string_view path) {
  constexpr std::array<std::string_view, 7> kStarts = {
      "//anon", "[anon", "[heap]", "[stack", "/anon_hugepage", "/dev/zero", "/memfd:"};
  return path.empty() ||
         std::ranges::any_of(kStarts, [&](auto start) { return path.starts_with(start); });
}

/// perf pads a short id with zeros, and cuts one longer than 20 bytes.
bool same_build_id(std::string_view recorded, std::string_view found) {
  found = found.substr(0, 40);
  return !found.empty() && recorded.starts_with(found) &&
         recorded.find_first_not_of('0', found.size()) == std::string_view::npos;
}

}  // namespace

std::shared_ptr<const GivenSymbols> Binaries::given_for(const std::string& path) const {
  const auto found = facts_.symbols.find(path);
  return found == facts_.symbols.end() ? nullptr : found->second;
}

Binary* Binaries::binary_for(int pid, const MapRecord& map) {
  if (is_anonymous(map.path) && !given_for(map.path)) return nullptr;
  std::string build_id = map.build_id;
  if (const auto listed = facts_.build_ids.find(map.path);
      build_id.empty() && listed != facts_.build_ids.end()) {
    build_id = listed->second;
  }
  Binary*& binary = by_mapping_[{map.path, build_id, map.inode}];
  if (binary == nullptr) binary = &load(pid, map, build_id);
  return binary;
}

std::vector<Bytes> Binaries::files_for(int pid, const MapRecord& map) const {
  if (map.in_kernel) return {};
  const FileAccess& files = *context_.options.files;
  std::vector<Bytes> found = files.candidates(pid, map.path, map.inode);
  // A 32-bit process has another one, at a lower address.
  if (map.path == "[vdso]" && raw(map.start) > UINT32_MAX) {
    if (std::optional<Bytes> vdso = files.vdso(facts_.kernel)) found.push_back(std::move(*vdso));
  }
  return found;
}

Binary& Binaries::load(int pid, const MapRecord& map, const std::string& build_id) {
  const std::string& path = map.path;
  Binary::Origin origin{path, pid, map.in_kernel};
  const std::shared_ptr<const GivenSymbols> given = given_for(path);
  if (path.starts_with('/') && !given) {
    origin.why_missing = fmt::format(
        "{} was not found, so its code has no names. Put a copy under a "
        "folder, and pass that as --symfs.",
        path);
  }
  for (Bytes& bytes : files_for(pid, map)) {
    std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(bytes));
    // This machine has a /lib/libc.so.6 too, and it is not the device's.
    if (!elf || (facts_.arch != Arch::unknown && elf->arch() != facts_.arch &&
                 elf->arch() != narrow_arch(facts_.arch))) {
      continue;
    }
    if (!build_id.empty() && !same_build_id(build_id, elf->build_id())) {
      if (given) continue;
      origin.why_missing = fmt::format(
          "{} has the build id {}, but {} was recorded, so its code has no names. Put the recorded "
          "file under a folder, and pass that as --symfs.",
          path, elf->build_id().empty() ? "(none)" : elf->build_id(), build_id);
      continue;
    }
    origin.why_missing.clear();
    if (elf->build_id().empty())
      return binaries_.emplace_back(context_, origin, std::move(elf), given);
    Binary*& known = by_build_id_[{path, elf->build_id()}];
    if (known == nullptr) known = &binaries_.emplace_back(context_, origin, std::move(elf), given);
    return *known;
  }
  return binaries_.emplace_back(context_, origin, nullptr, given);
}

std::shared_ptr<const GivenSymbols> Binaries::read_kernel_symbols() {
  kallsyms_ = context_.options.files->kernel_symbols(facts_.kernel).value_or(Bytes{});
  std::vector<Symbol> symbols = parse_kallsyms(kallsyms_.data);
  if (symbols.empty()) return nullptr;
  std::uint64_t bias = 0;
  // "[kernel.kallsyms]_text" is mapped with the address of `_text` as its offset.
  if (kernel_map_ && raw(kernel_map_->offset) != 0) {
    const std::string_view anchor = std::string_view(kernel_map_->path).substr(kKernelPath.size());
    const auto now = std::ranges::find(symbols, anchor, &Symbol::name);
    if (now != symbols.end()) bias = now->start - raw(kernel_map_->offset);
  }
  if (bias != 0) {
    // It was another boot, which put the modules elsewhere too. Only the kernel moves as a whole.
    const std::uint64_t start = raw(kernel_map_->start) + bias;
    std::erase_if(symbols, [&](const Symbol& s) { return s.start - start >= kernel_map_->length; });
    symbols.push_back({.start = start + kernel_map_->length});
  }
  return std::make_shared<GivenSymbols>(GivenSymbols{SymbolTable(symbols), bias});
}

Binary& Binaries::kernel() {
  if (kernel_ != nullptr) return *kernel_;
  std::shared_ptr<const GivenSymbols> symbols = given_for(std::string(kKernelPath));
  if (!symbols) symbols = read_kernel_symbols();
  Binary::Origin origin{.path = "[kernel]", .is_kernel = true};
  if (!symbols) {
    origin.why_missing =
        "The kernel's functions have no names. They need a readable /proc/kallsyms "
        "of the kernel that recorded, here or under --symfs.";
  }
  kernel_ = &binaries_.emplace_back(context_, origin, nullptr, symbols);
  return *kernel_;
}

}  // namespace stackwire::native
