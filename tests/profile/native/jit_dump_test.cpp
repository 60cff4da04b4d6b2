#include "profile/native/symbols/jit_dump.h"

#include <gtest/gtest.h>

#include "tests/support/profiles.h"

namespace stackwire::native {
namespace {

using testing::packed;

std::string dump_record(int kind, long time, const std::string& body) {
  return packed(kind, static_cast<int>(body.size() + 16), time) + body;
}

/// `old` is compiled at time 10, `new` takes its place at 20 and moves at 30.
std::string example_dump() {
  const auto load = [](long time, const std::string& name) {
    return dump_record(0, time, packed(1, 1, 0x900L, 0x900L, 32L, 0L) + name + '\0');
  };
  return packed(0x4A695444, 1, 40, 62, 0, 1, 0L, 0L) +
         dump_record(2, 10,
                     packed(0x900L, 2L, 0x900L, 7, 0) + "/a.cs" + '\0' + packed(0x910L, 9, 0) +
                         "/a.cs" + '\0') +
         load(10, "old") + load(20, "new") +
         dump_record(1, 30, packed(1, 1, 0L, 0x900L, 0xA00L, 32L, 0L));
}

TEST(JitDump, AnAddressThatIsUsedAgainHasTheNameOfItsTime) {
  JitDump dump;
  dump.reopen(std::make_unique<FileImage>(Bytes::from(example_dump())));
  const auto at = [&](long time, std::uint64_t address) {
    dump.advance_to(Timestamp(Duration(time)));
    const JitDump::Place place = dump.place_at(address);
    return std::pair(std::string(place.name), place.line);
  };
  EXPECT_EQ(at(5, 0x912).first, "");
  EXPECT_EQ(at(15, 0x902), std::pair(std::string("old"), 7U));
  EXPECT_EQ(at(15, 0x912), std::pair(std::string("old"), 9U));
  EXPECT_EQ(at(25, 0x912), std::pair(std::string("new"), 0U));
  EXPECT_EQ(at(35, 0x912).first, "");
  EXPECT_EQ(at(35, 0xA12).first, "new");
}

TEST(JitDump, LinesThatBeginLateInAFunctionKeepTheirAddresses) {
  JitDump dump;
  dump.reopen(std::make_unique<FileImage>(
      Bytes::from(packed(0x4A695444, 1, 40, 62, 0, 1, 0L, 0L) +
                  dump_record(2, 1,
                              packed(0x900L, 2L, 0x950L, 10, 0) + "/a.cs" + '\0' +
                                  packed(0x980L, 11, 0) + "/a.cs" + '\0') +
                  dump_record(0, 1, packed(1, 1, 0x900L, 0x900L, 256L, 0L) + "f" + '\0'))));
  dump.advance_to(Timestamp(kMaxTime));
  EXPECT_EQ(dump.place_at(0x960).line, 10);
}

}  // namespace
}  // namespace stackwire::native
