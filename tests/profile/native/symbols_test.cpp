#include <fmt/core.h>
#include <gtest/gtest.h>

#include "profile/native/resolve/address_space.h"
#include "profile/native/resolve/symbol_store.h"
#include "profile/native/symbols/demangle.h"
#include "profile/native/symbols/jit_dump.h"
#include "profile/native/symbols/jit_symbols.h"
#include "profile/native/symbols/symbol_table.h"
#include "server/system/read_file.h"

namespace stackwire::native {
namespace {

TEST(Demangle, ReadsCxxAndBothOfRustsSchemes) {
  EXPECT_EQ(demangle("_ZN3app5Solid4drawEi"), "app::Solid::draw");
  EXPECT_EQ(demangle("_ZN3app4drawEv@plt"), "app::draw@plt");
  EXPECT_EQ(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
  EXPECT_EQ(demangle("_RNvCs15kBYyAo9fc_7mycrate7example"), "mycrate::example");
  EXPECT_EQ(demangle("_Zebra"), "_Zebra");
  EXPECT_EQ(demangle("_ZZNK12_GLOBAL__N_11AclEiENKUlvE_clEv"),
            "(anonymous namespace)::A::operator()::{lambda()#1}::operator()");
}

TEST(Symbols, PartsAndClonesOfAFunctionHaveItsName) {
  for (const char* symbol : {"f.cold", "f.part.0", "f.isra.0", "f.constprop.0.isra.0.cold",
                             "f.llvm.123", "f.lto_priv.2", "__GI_f"})
    EXPECT_EQ(source_name(symbol), "f");
  for (const char* symbol : {"main.main", "main.part.Read", "main.init.0", ".cold"})
    EXPECT_EQ(source_name(symbol), symbol);
  EXPECT_EQ(source_name("main.cold", /*is_go=*/true), "main.cold");
  EXPECT_EQ(source_name("runtime.goexit.abi0", /*is_go=*/true), "runtime.goexit");
}

TEST(Symbols, OfSeveralAliasesTheOneThatProgramsCallIsShown) {
  using enum Symbol::Binding;
  const SymbolTable table({{0x10, 8, "cfree"},
                           {0x10, 8, "free"},
                           {0x10, 8, "__libc_free"},
                           {0x20, 8, "__GI___libc_open", local},
                           {0x20, 8, "__open64"},
                           {0x20, 8, "open64", weak},
                           {0x20, 8, "open", weak},
                           {0x30, 8, "index", weak},
                           {0x30, 8, "strchr"}});
  EXPECT_EQ(table.find(0x10)->name, "free");
  EXPECT_EQ(table.find(0x20)->name, "open");
  EXPECT_EQ(table.find(0x30)->name, "strchr");
}

TEST(Symbols, ASymbolWithoutASizeEndsAtTheNextOne) {
  const SymbolTable table({{0x300, 0x10, "sized"}, {0x100, 0, "open"}});
  EXPECT_EQ(table.find(0xFF), nullptr);
  EXPECT_EQ(table.find(0x2FF)->name, "open");
  EXPECT_EQ(table.find(0x30F)->name, "sized");
  EXPECT_EQ(table.find(0x310), nullptr);
}

TEST(Symbols, HiddenKernelAddressesGiveNoNames) {
  EXPECT_EQ(parse_kallsyms("ffffffff81000000 T _text\nffffffff82000000 D data\n").at(0).name,
            "_text");
  EXPECT_TRUE(parse_kallsyms("0000000000000000 T _text\n0000000000000000 t read\n").empty());
}

TEST(Symbols, JitCodeIsNamedByTheLatestCompleteLineOfThePerfMap) {
  JitSymbols symbols;
  std::string file = "1000 100 JS:~old app.js:1\n1080 10 JS:*n";
  const auto update = [&] {
    FileImage image(Bytes::from(file));
    symbols.update(image);
  };
  update();
  EXPECT_EQ(symbols.name_at(ProcessAddress{0x1088}), "JS:~old app.js:1");
  file += "ew\n";
  update();
  EXPECT_EQ(symbols.name_at(ProcessAddress{0x1088}), "JS:*new");
  EXPECT_EQ(symbols.name_at(ProcessAddress{0x1100}), "");
}

/// A file of a running program, which was last written at `time`.
struct LiveImage : FileImage {
  explicit LiveImage(Bytes bytes, Timestamp time = {})
      : FileImage(std::move(bytes)), written(time) {}
  [[nodiscard]] std::optional<Timestamp> unchanged_since() const override { return written; }
  Timestamp written;
};

std::string function_in(const JitSymbols& symbols, std::uint64_t address) {
  return jit_function_among(symbols.possible_names(ProcessAddress{address})).name;
}

TEST(Symbols, AReusedAddressKeepsItsNameUntilTheTimeOfTheMap) {
  const Timestamp replaced(std::chrono::seconds(5));
  LiveImage map(Bytes::from("1000 100 first\n1000 80 second\n"), replaced);
  JitSymbols symbols;
  symbols.update(map);
  EXPECT_FALSE(symbols.advance_to(replaced - Duration(1)));
  EXPECT_EQ(function_in(symbols, 0x1010), "first");
  EXPECT_EQ(function_in(symbols, 0x1090), "first");
  EXPECT_TRUE(symbols.advance_to(replaced));
  EXPECT_EQ(function_in(symbols, 0x1010), "second");
  EXPECT_EQ(function_in(symbols, 0x1090), "[jit]");
}

TEST(Symbols, WithoutATimeAReusedAddressHasBothNamesUntilLaterCodeRuns) {
  FileImage map(Bytes::from("1000 100 first\n1000 100 second\n2000 10 third\n"));
  JitSymbols symbols;
  symbols.update(map);
  symbols.note_sample(ProcessAddress{0x1010});
  EXPECT_FALSE(symbols.advance_to(Timestamp{}));
  EXPECT_EQ(function_in(symbols, 0x1010), "first or second");
  symbols.note_sample(ProcessAddress{0x2000});
  EXPECT_TRUE(symbols.advance_to(Timestamp{}));
  EXPECT_EQ(function_in(symbols, 0x1010), "second");
}

TEST(Symbols, ARunningProgramKeepsItsNewestAndItsSampledCompiledNames) {
  JitSymbols symbols(/*max_bytes=*/20'000);
  std::string file = "10 10 hot\n";
  for (int i = 1; i <= 1000; ++i) {
    LiveImage image(Bytes::from(file += fmt::format("{:x} 10 cold\n", i * 0x100)));
    symbols.update(image);
    symbols.note_sample(ProcessAddress{0x10});
    ASSERT_EQ(symbols.name_at(ProcessAddress{0x10}), "hot");
  }
  EXPECT_TRUE(symbols.has_dropped_names());
  EXPECT_EQ(symbols.name_at(ProcessAddress{0x100}), "");
  EXPECT_EQ(symbols.name_at(ProcessAddress{std::uint64_t{1000} * 0x100}), "cold");
}

/// Gets the fixture from the store under this path, names an address in it, and lets go of it.
std::weak_ptr<Binary> use_once(SymbolStore& store, const std::string& path) {
  std::shared_ptr<Binary> binary = store.get(
      {}, {path},
      ElfFile::open(std::make_unique<FileImage>(read_file(STACKWIRE_FIXTURES "/arm/aarch64"))));
  binary->names(FileOffset{0x400});
  const std::weak_ptr<Binary> watched = std::exchange(binary, nullptr);
  store.trim();
  return watched;
}

TEST(SymbolStore, DropsTheLongestIdleBinariesToStayWithinItsBytes) {
  SymbolStore roomy;
  const std::size_t bytes_of_one = use_once(roomy, "/a").lock()->bytes_held();
  SymbolStore store({.bytes = bytes_of_one * 7 / 2});
  const std::shared_ptr<Binary> in_use = use_once(store, "/in-use").lock();
  const auto first = use_once(store, "/first");
  const auto second = use_once(store, "/second");
  const auto first_again = use_once(store, "/first");
  EXPECT_EQ(first_again.lock(), first.lock());
  use_once(store, "/third");
  EXPECT_TRUE(second.expired());
  EXPECT_FALSE(first.expired());
  EXPECT_EQ(store.size(), 3);
}

TEST(Mappings, ANewMappingSplitsTheOneThatItOverlaps) {
  Binary binary({}, {}, nullptr, nullptr);
  AddressSpace memory;
  memory.map({ProcessAddress{0x1000}, ProcessAddress{0x5000}, FileOffset{0x100}, &binary});
  memory.map({ProcessAddress{0x2000}, ProcessAddress{0x3000}, FileOffset{0x9000}});
  const auto offset_at = [&](std::uint64_t address) {
    return raw(memory.find(ProcessAddress{address})->offset_of(ProcessAddress{address}));
  };
  EXPECT_EQ(offset_at(0x1FFF), 0x10FF);
  EXPECT_EQ(offset_at(0x2000), 0x9000);
  EXPECT_EQ(offset_at(0x3000), 0x2100);
  EXPECT_EQ(memory.find(ProcessAddress{0x5000}), nullptr);
}

}  // namespace
}  // namespace stackwire::native
