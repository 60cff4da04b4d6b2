#include <gtest/gtest.h>

#include "profile/native/address_space.h"
#include "profile/native/symbols/demangle.h"
#include "profile/native/symbols/jit_symbols.h"
#include "profile/native/symbols/symbol_table.h"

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

TEST(Symbols, OneWithNoSizeReachesToTheNext) {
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

TEST(Symbols, CompiledCodeHasTheNameOfItsLatestWholeLine) {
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

TEST(Mappings, ANewOneLeavesTheRestOfWhatItOverlaps) {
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
