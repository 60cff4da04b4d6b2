#include <gmock/gmock.h>

#include "profile/native/resolve/binaries.h"
#include "server/files/host_files.h"

namespace stackwire::native {
namespace {

class RebuiltBinary : public ::testing::Test {
 protected:
  /// The warnings after an address of the binary has been named.
  std::vector<std::string> warnings_for(const MapRecord& map, std::optional<std::int64_t> ended,
                                        std::vector<std::string> symfs = {}) {
    Binaries binaries(
        {.files = std::make_shared<HostFiles>(HostFiles::Processes::recorded, std::move(symfs))},
        {.ended = ended});
    binaries.binary_for({.body = map})->names(FileOffset{0x400});
    return warning_texts(binaries.diagnostics());
  }

  const std::string path = STACKWIRE_FIXTURES "/arm/aarch64";
  const FileImages files = HostFiles(HostFiles::Processes::recorded, {}).candidates(0, path, 0);
  const FileIdentity now = files.at(0)->identity().value();
  const FileStamp stamp = files.at(0)->stamp();
  const MapRecord same{
      .path = path, .inode = now.inode, .device = now.device, .generation = now.generation};
  const ::testing::Matcher<std::vector<std::string>> is_refused =
      ::testing::ElementsAre(::testing::HasSubstr("was rebuilt or replaced"));
};

TEST_F(RebuiltBinary, IsDetectedByItsInode) {
  EXPECT_THAT(warnings_for(same, std::nullopt), ::testing::IsEmpty());
  MapRecord other = same;
  ++other.inode;
  EXPECT_THAT(warnings_for(other, std::nullopt), is_refused);
  EXPECT_THAT(warnings_for(other, std::nullopt, {STACKWIRE_FIXTURES "/arm"}), ::testing::IsEmpty());
}

TEST_F(RebuiltBinary, IsDetectedByItsModificationTime) {
  EXPECT_THAT(warnings_for(same, stamp.modified - 1), is_refused);
  MapRecord elsewhere = same;
  ++elsewhere.inode;
  ++elsewhere.device;
  EXPECT_THAT(warnings_for(elsewhere, stamp.status_changed), ::testing::IsEmpty());
  EXPECT_THAT(warnings_for(elsewhere, stamp.status_changed - 1), is_refused);
}

}  // namespace
}  // namespace stackwire::native
