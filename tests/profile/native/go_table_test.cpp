#include "profile/native/symbols/go_table.h"

#include <elf.h>
#include <gmock/gmock.h>

#include "tests/support/profiles.h"

namespace stackwire::native {
namespace {

using testing::packed;

constexpr std::uint64_t kGoCode = 0x10000;

/// The table of a program with one function of 32 bytes, into whose second half `inner` is inlined.
std::string go_line_table(std::string name) {
  using namespace std::string_literals;
  name.resize(32);
  const std::string names = name + "inner\0\0\0"s;
  // From byte 1: a frame of 16 bytes; file 0; lines 7 and 9; no inlined call, and then the first.
  const std::string values = "\0\x22\x20\0\x02\x20\0\x10\x10\x04\x10\0\0\x10\x02\x10\0\0\0\0"s;
  const std::string function =
      packed(0, 0, 0L, 1, 4, 7, 3, 0, 5, 4 << 24) + packed(0, 0, 12) + packed(-1, -1, -1, 0);
  return packed(0xFFFFFFF1, 0x08010000, 1L, 1L, 0L, 72L, 112L, 116L, 124L, 144L) + names +
         packed(0) + "app.go\0\0"s + values + packed(0, 16, 32, 0) + function;
}

/// A stripped PIE whose table has no section, and whose module has its addresses in relocations.
std::unique_ptr<ElfFile> go_program(bool is_go_127, const std::string& name = "outer") {
  constexpr std::uint64_t kTable = 0x200, kInlineTree = 0x400, kModule = 0x500,
                          kRelocations = 0x700;
  constexpr std::uint64_t kNames = 0x800, kSections = 0x900,
                          kSize = kSections + 4 * sizeof(Elf64_Shdr);
  std::string file(kSize, '\0');
  const auto put = [&](std::uint64_t at, const std::string& bytes) {
    file.replace(at, bytes.size(), bytes);
  };
  put(0, packed(Elf64_Ehdr{.e_ident = {0x7F, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                           .e_machine = EM_X86_64,
                           .e_phoff = 64,
                           .e_shoff = kSections,
                           .e_phnum = 1,
                           .e_shnum = 4,
                           .e_shstrndx = 1},
                Elf64_Phdr{.p_type = PT_LOAD, .p_filesz = kSize}));
  put(kTable, go_line_table(name));
  put(kInlineTree, packed(0, 32, 0, 8));
  put(kModule + 8 * 13UL, packed(kTable + 144, 200L));
  put(kModule + 8 * 22UL, packed(kGoCode));
  put(kModule + 8 * 37UL, is_go_127
                              ? packed(0x9000L, 0x80L, 0x9100L, 0x80L, 8L, 0x8000L, kInlineTree)
                              : packed(0x9000L, 0x9100L, 0x8000L, kInlineTree));
  put(kRelocations, packed(kModule, long{R_X86_64_RELATIVE}, kTable, kModule + 8,
                           long{R_X86_64_RELATIVE}, kTable + 72));
  put(kNames + 1, ".noptrdata");
  put(kSections + sizeof(Elf64_Shdr),
      packed(Elf64_Shdr{0, SHT_STRTAB, 0, 0, kNames, 16},
             Elf64_Shdr{1, SHT_PROGBITS, 0, kModule, kModule, 0x200},
             Elf64_Shdr{0, SHT_RELA, 0, 0, kRelocations, 48}));
  return ElfFile::open(std::make_unique<FileImage>(Bytes::from(file)));
}

TEST(GoTable, IsFoundThroughTheModuleWithItsInlinedCalls) {
  for (const bool is_go_127 : {false, true}) {
    const std::unique_ptr<ElfFile> elf = go_program(is_go_127);
    const std::unique_ptr<GoTable> table = GoTable::open(*elf);
    ASSERT_NE(table, nullptr);
    EXPECT_THAT(table->functions_at(LinkAddress{kGoCode + 20}, true),
                ::testing::ElementsAre(::testing::FieldsAre("outer", "app.go", 5, 7),
                                       ::testing::FieldsAre("inner", "app.go", 8, 9)));
  }
}

TEST(GoTable, KnowsWhereASystemStackBegins) {
  const auto rule_in = [](const std::string& function) {
    const std::unique_ptr<ElfFile> elf = go_program(false, function);
    return GoTable::open(*elf)->unwind_info(LinkAddress{kGoCode + 4}).value().rule;
  };
  EXPECT_EQ(rule_in("main.main").cfa_offset, 24);
  EXPECT_EQ(rule_in("runtime.systemstack").kind, UnwindRule::Kind::root);
  EXPECT_EQ(rule_in("runtime.asmcgocall").kind, UnwindRule::Kind::elsewhere);
}

}  // namespace
}  // namespace stackwire::native
