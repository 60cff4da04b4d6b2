#include "server/capture/runtimes/runtime_finder.h"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "server/files/host_files.h"

namespace stackwire::native {
namespace {

/// The files are real, and the mappings are made up.
class RuntimeFinding : public ::testing::Test {
 protected:
  static constexpr std::uint64_t kProgramAt = 0x1000'0000;
  static constexpr std::uint64_t kLibraryAt = 0x2000'0000;

  procfs::Map map_of(const std::string& path, std::uint64_t base) const {
    const auto elf = ElfFile::open(std::move(files_->candidates(0, path, 0).at(0)));
    const std::string_view text = elf->section(".text")->extent;
    const std::uint64_t offset = text.data() - elf->image().extent().data();
    constexpr std::uint64_t kPage = 4096;
    const std::uint64_t first = offset / kPage * kPage;
    return {base + first, base + (offset + text.size() + kPage - 1) / kPage * kPage, first, 1,
            path};
  }

  std::shared_ptr<const FileAccess> files_ =
      std::make_shared<HostFiles>(HostFiles::Processes::recorded, std::vector<std::string>());
  RuntimeFinder finder_{files_};
  std::filesystem::path folder_ = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  procfs::Map program_ = map_of(folder_ / "uses_engine", kProgramAt);
  procfs::Map library_ = map_of(folder_ / "libengine.so", kLibraryAt);
};

TEST_F(RuntimeFinding, GoesByExportsAndNotByTheFileName) {
  const auto found = finder_.find(getpid(), {library_});
  ASSERT_TRUE(found);
  EXPECT_EQ(found->runtime->exported_name, "PyEval_EvalFrameEx");
  EXPECT_EQ(found->binary.path, library_.path);
  EXPECT_GT(found->binary.address_of("PyCode_Type"), kLibraryAt);
}

TEST_F(RuntimeFinding, AProgramThatOnlyUsesARuntimeDoesNotHoldIt) {
  EXPECT_FALSE(finder_.find(getpid(), {program_}));
}

TEST_F(RuntimeFinding, AVariableThatTheProgramHasCopiedIsReadThere) {
  const auto found = finder_.find(getpid(), {program_, library_});
  ASSERT_TRUE(found);
  EXPECT_EQ(found->binary.path, library_.path);
  EXPECT_GT(found->binary.address_of("PyCode_Type"), kProgramAt);
  EXPECT_LT(found->binary.address_of("PyCode_Type"), kLibraryAt);
  EXPECT_GT(found->binary.address_of("Py_Version"), kLibraryAt);
}

TEST_F(RuntimeFinding, ARuntimeWhoseFileWasDeletedIsStillFound) {
  const std::string path = ::testing::TempDir() + "upgraded-" + std::to_string(getpid());
  std::filesystem::copy_file(library_.path, path);
  void* library = dlopen(path.c_str(), RTLD_NOW);
  std::filesystem::remove(path);
  ASSERT_NE(library, nullptr);
  RuntimeFinder finder(
      std::make_shared<HostFiles>(HostFiles::Processes::live, std::vector<std::string>()));
  const auto found = finder.find(getpid(), procfs::executable_maps(getpid()));
  ASSERT_TRUE(found);
  EXPECT_EQ(found->binary.path, path + " (deleted)");
  EXPECT_EQ(found->binary.address_of("PyCode_Type"),
            reinterpret_cast<std::uintptr_t>(dlsym(library, "PyCode_Type")));
  dlclose(library);
}

}  // namespace
}  // namespace stackwire::native
