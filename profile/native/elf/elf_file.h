#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "profile/native/machine/arch.h"
#include "profile/native/machine/file_access.h"

struct Elf;
struct Elf_Scn;
struct Dwarf;

namespace stackwire::native {

/// An ELF file of any architecture. Its parts are read when they are first asked for, and are empty
/// if the file has been rewritten by then.
class ElfFile {
 public:
  struct Section {
    std::string_view name;
    std::uint32_t type = 0;
    LinkAddress address{};
    bool executable = false;
    /// The section's bytes, which may be compressed, and are valid only after `read`. Empty if the
    /// file has none for it.
    std::string_view extent;
    Elf_Scn* handle = nullptr;
    /// How many bytes it fills once it is loaded.
    std::uint64_t size = 0;
  };

  /// Returns null unless `image` is a little-endian ELF file.
  static std::unique_ptr<ElfFile> open(std::unique_ptr<FileImage> image);

  /// libelf sees zeros in the sections that have not been read.
  [[nodiscard]] Elf* handle() const { return elf_.get(); }
  [[nodiscard]] Arch arch() const { return arch_; }
  [[nodiscard]] LinkAddress entry_point() const { return entry_point_; }
  /// The build id in hexadecimal, or empty if the file has none.
  [[nodiscard]] const std::string& build_id() const { return build_id_; }
  [[nodiscard]] FileImage& image() const { return *image_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  /// Returns null unless the file has a section of this name, with content.
  [[nodiscard]] const Section* section(std::string_view name) const;
  /// The bytes of a section, which libelf can then read too. `section` may be null.
  std::string_view read(const Section* section) const;
  /// Lets libdw read `.eh_frame` and its index. Returns false if the file has changed.
  [[nodiscard]] bool read_eh_frame() const;

  /// Returns nothing unless an executable segment holds `offset`.
  [[nodiscard]] std::optional<LinkAddress> link_address(FileOffset offset) const;
  /// `size` bytes from `address` on, or fewer if its segment ends before that.
  [[nodiscard]] std::string_view bytes_at(LinkAddress address, std::size_t size) const;
  /// The part of an executable segment within 1 MiB of `address`, and where that part is loaded.
  [[nodiscard]] std::pair<LinkAddress, std::string_view> code_around(LinkAddress address) const;
  /// Where the file's first byte is loaded.
  [[nodiscard]] LinkAddress base_address() const;
  /// The bytes of the first segment of a type, and where they are loaded.
  [[nodiscard]] std::pair<LinkAddress, std::string_view> segment(std::uint32_t type) const;

  /// Returns null if the file has no DWARF. The first call decompresses it.
  Dwarf* dwarf();
  /// The content of `.gnu_debugaltlink`. `dwarf` hides it, or libdw would map that file itself.
  [[nodiscard]] std::string_view alt_link() const { return read(section(".gnu_debugaltlink")); }

  /// An estimate of the memory that this object uses.
  [[nodiscard]] std::size_t bytes_held() const;

 private:
  struct Segment {
    std::uint32_t type = 0;
    bool executable = false;
    FileOffset offset{};
    LinkAddress address{};
    std::string_view extent;
  };
  struct Close {
    void operator()(Elf* elf) const;
    void operator()(Dwarf* dwarf) const;
  };

  template <class Header, class SectionHeader>
  bool copy_in_header_tables();
  bool read_tables();
  bool prepare_for_libdw(const Section& section);
  void let_libdw_find_split_files();
  [[nodiscard]] std::string_view copied(std::string_view part) const;
  [[nodiscard]] std::string_view slice(std::uint64_t offset, std::uint64_t size) const;

  std::unique_ptr<FileImage> image_;
  std::unique_ptr<Elf, Close> elf_;
  /// A second handle, on the open file, if its DWARF is split.
  std::unique_ptr<Elf, Close> elf_of_file_;
  /// Sections that were decompressed here, which libelf points into.
  std::vector<std::unique_ptr<std::string>> decompressed_;
  std::optional<std::unique_ptr<Dwarf, Close>> dwarf_;
  Arch arch_ = Arch::unknown;
  LinkAddress entry_point_{};
  std::string build_id_;
  std::vector<Segment> segments_;
  std::vector<Section> sections_;
};

/// Opens a binary that a finished profile names. Returns null unless its build id starts with
/// `build_id`.
std::unique_ptr<ElfFile> find_binary(const std::string& path, const std::string& build_id,
                                     const FileAccess& files);

/// The symbols that Fedora and Android pack into a stripped binary. Returns null if there are none.
std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& binary);

/// The separate debug file of the binary that process `pid` knew as `path`, found by build id or
/// by `.gnu_debuglink`. Returns null unless a file is proven to belong to the binary.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path, int pid,
                                         const FileAccess& files);

/// Opens the dwz supplementary file, which has the DWARF that `debug` shares with other binaries.
/// Returns null if there is none with the right build id.
std::unique_ptr<ElfFile> find_alt_debug_file(const ElfFile& debug, const std::string& path, int pid,
                                             const FileAccess& files);

}  // namespace stackwire::native
