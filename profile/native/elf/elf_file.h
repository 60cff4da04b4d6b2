#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "profile/base/bytes.h"
#include "profile/native/machine/arch.h"
#include "profile/native/machine/file_access.h"

struct Elf;
struct Elf_Scn;
struct Dwarf;

namespace stackwire::native {

/// An ELF image of any architecture, in memory.
class ElfFile {
 public:
  struct Section {
    std::string_view name;
    std::uint32_t type = 0;
    LinkAddress address{};
    bool executable = false;
    /// As stored, so possibly compressed. Empty if the section has no bytes in this file.
    std::string_view content;
    Elf_Scn* handle = nullptr;
  };

  /// Null unless `bytes` is a little-endian ELF file.
  static std::unique_ptr<ElfFile> open(Bytes bytes);

  [[nodiscard]] Elf* handle() const { return elf_.get(); }
  [[nodiscard]] Arch arch() const { return arch_; }
  [[nodiscard]] LinkAddress entry_point() const { return entry_point_; }
  /// In hexadecimal. Empty if it has none.
  [[nodiscard]] const std::string& build_id() const { return build_id_; }
  [[nodiscard]] std::string_view content() const { return bytes_.data; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  /// Null unless there is one of this name, with content.
  [[nodiscard]] const Section* section(std::string_view name) const;

  /// Through the executable segment that holds `offset`.
  [[nodiscard]] std::optional<LinkAddress> link_address(FileOffset offset) const;
  /// The bytes from `address` to the end of its segment.
  [[nodiscard]] std::string_view bytes_at(LinkAddress address) const;
  /// The bytes of the first segment of a type, and where they are loaded.
  [[nodiscard]] std::pair<LinkAddress, std::string_view> segment(std::uint32_t type) const;

  /// Null if it has no DWARF. The first call decompresses it.
  Dwarf* dwarf();

 private:
  struct Segment {
    std::uint32_t type = 0;
    bool executable = false;
    FileOffset offset{};
    LinkAddress address{};
    std::string_view content;
  };
  struct Close {
    void operator()(Elf* elf) const;
    void operator()(Dwarf* dwarf) const;
  };

  void read_tables();
  [[nodiscard]] std::string_view slice(std::uint64_t offset, std::uint64_t size) const;

  Bytes bytes_;
  std::unique_ptr<Elf, Close> elf_;
  /// Sections that were decompressed here, which libelf points into.
  std::vector<std::unique_ptr<std::string>> decompressed_;
  std::optional<std::unique_ptr<Dwarf, Close>> dwarf_;
  Arch arch_ = Arch::unknown;
  LinkAddress entry_point_{};
  std::string build_id_;
  std::vector<Segment> segments_;
  std::vector<Section> sections_;
};

/// The separate debug file of the binary that process `pid` knew as `path`, found by build id or
/// by `.gnu_debuglink`. Null unless one is proven to belong to it.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path, int pid,
                                         const FileAccess& files);

}  // namespace stackwire::native
