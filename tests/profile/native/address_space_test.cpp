#include "profile/native/resolve/address_space.h"

#include <gtest/gtest.h>

namespace stackwire::native {
namespace {

/// The addresses are those of Node.js 20 under `--use-largepages=on`.
class AddressSpaceWithHugePages : public ::testing::Test {
 protected:
  void map(std::uint64_t start, std::uint64_t end, std::uint64_t offset, Binary* binary) {
    memory_.map({ProcessAddress{start}, ProcessAddress{end}, FileOffset{offset}, binary});
  }
  /// Nothing for code without a file.
  std::optional<std::uint64_t> offset_of(std::uint64_t address) const {
    const Mapping* mapping = memory_.find(ProcessAddress{address});
    if (mapping->binary == nullptr) return std::nullopt;
    return raw(mapping->offset_of(ProcessAddress{address}));
  }

  Binary node_{{}, {.path = "/usr/bin/node"}, nullptr, nullptr};
  AddressSpace memory_;
};

TEST_F(AddressSpaceWithHugePages, CodeThatIsMovedWhileItIsSampledKeepsItsFile) {
  map(0xb72000, 0x25fe000, 0x772000, &node_);
  map(0xc00000, 0x2400000, 0, nullptr);
  EXPECT_EQ(offset_of(0x1000000), 0xc00000);
}

TEST_F(AddressSpaceWithHugePages, CodeThatWasMovedBeforeGetsItsFile) {
  map(0xb72000, 0xc00000, 0x772000, &node_);
  map(0xc00000, 0x2400000, 0, nullptr);
  map(0x2400000, 0x25fe000, 0x2000000, &node_);
  EXPECT_EQ(offset_of(0x1000000), 0xc00000);
}

TEST_F(AddressSpaceWithHugePages, OtherAnonymousCodeHasNoFile) {
  map(0xb72000, 0x25fe000, 0x772000, &node_);
  map(0xc01000, 0xc40000, 0, nullptr);
  EXPECT_EQ(offset_of(0xc02000), std::nullopt);
  map(0x2400000, 0x25fe000, 0x1000, &node_);
  map(0xe00000, 0x2400000, 0, nullptr);
  EXPECT_EQ(offset_of(0x1000000), std::nullopt);
}

}  // namespace
}  // namespace stackwire::native
