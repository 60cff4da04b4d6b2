#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "profile/native/elf/loaded_elf.h"
#include "profile/native/resolve/binaries.h"
#include "profile/native/symbols/elf_symbols.h"
#include "server/files/host_files.h"
#include "server/system/live_memory.h"
#include "server/system/read_file.h"

namespace stackwire::native {
namespace {

/// The C library's mathematics, as this process has loaded it.
Dl_info loaded_library() {
  Dl_info library{};
  dladdr(dlsym(dlopen("libm.so.6", RTLD_NOW), "nextafter"), &library);
  return library;
}

TEST(DeletedFiles, ALibraryIsRebuiltFromMemoryWithItsExportsAndUnwindTables) {
  const Dl_info library = loaded_library();
  const auto open = [](Bytes bytes) {
    return ElfFile::open(std::make_unique<FileImage>(std::move(bytes)));
  };
  const auto start = reinterpret_cast<std::uintptr_t>(library.dli_fbase);
  std::unique_ptr<ElfFile> rebuilt =
      open(Bytes::from(rebuild_loaded_elf(LiveMemory(getpid()), start).value()));
  const std::unique_ptr<ElfFile> original = open(read_file(library.dli_fname));
  EXPECT_EQ(rebuilt->build_id(), original->build_id());
  EXPECT_TRUE(std::ranges::equal(exported_symbols(*rebuilt), exported_symbols(*original), {},
                                 &Symbol::name, &Symbol::name));
  Binary binary({}, {}, std::move(rebuilt), nullptr);
  const LinkAddress function{reinterpret_cast<std::uintptr_t>(library.dli_saddr) - start};
  EXPECT_EQ(binary.symbol_at(function), "nextafter");
  EXPECT_EQ(binary.unwind_info(FileOffset{raw(function)}).rule.kind, UnwindRule::Kind::offsets);
  EXPECT_FALSE(rebuild_loaded_elf(LiveMemory(getpid()), start + 1));
}

SymbolOptions live_files() {
  return {std::make_shared<HostFiles>(HostFiles::Processes::live, std::vector<std::string>())};
}

/// The binary for a memfd with this content, which is mapped as code.
std::optional<std::string> library_in_memfd(std::string_view content) {
  const Descriptor file(memfd_create("plugin", MFD_CLOEXEC));
  EXPECT_EQ(write(file.get(), content.data(), content.size()), content.size());
  void* code = mmap(nullptr, content.size(), PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0);
  Binaries binaries(live_files(), {});
  const Binary* binary = binaries.binary_for(
      {monotonic_now(), getpid(), getpid(),
       MapRecord{.start = ProcessAddress{reinterpret_cast<std::uintptr_t>(code)},
                 .path = "/memfd:plugin (deleted)"}});
  munmap(code, content.size());
  return binary != nullptr ? std::optional(binary->library()) : std::nullopt;
}

TEST(DeletedFiles, AMemfdIsALibraryIfItHoldsAnElfFile) {
  EXPECT_EQ(library_in_memfd(read_file(STACKWIRE_FIXTURES "/arm/aarch64").data), "memfd:plugin");
  EXPECT_EQ(library_in_memfd(std::string(4096, '\xC3')), std::nullopt);
}

TEST(MappedFiles, ALibraryOfDotnetIsNotSaidToBeMissing) {
  const std::string path = ::testing::TempDir() + "assembly-" + std::to_string(getpid());
  const auto diagnostics = [&] {
    Binaries binaries(
        {std::make_shared<HostFiles>(HostFiles::Processes::recorded, std::vector<std::string>())},
        {});
    binaries.binary_for({.body = MapRecord{.path = path}})->names(FileOffset{16});
    return binaries.diagnostics();
  };
  std::ofstream(path) << "MZ" << std::string(1022, '\0');
  EXPECT_THAT(diagnostics(), ::testing::IsEmpty());
  std::filesystem::remove(path);
  EXPECT_THAT(diagnostics(), ::testing::SizeIs(1));
}

TEST(DeletedFiles, ALibraryThatIsReplacedAtOnceKeepsItsOwnNames) {
  const std::string path = ::testing::TempDir() + "replaced-" + std::to_string(getpid());
  const Dl_info original = loaded_library();
  std::filesystem::copy_file(original.dli_fname, path);
  std::filesystem::copy_file(STACKWIRE_FIXTURES "/arm/aarch64", path + ".new");
  void* library = dlopen(path.c_str(), RTLD_NOW);
  const auto function = reinterpret_cast<std::uintptr_t>(dlsym(library, "nextafter"));
  struct stat status{};
  stat(path.c_str(), &status);
  const Record mapped{
      monotonic_now(), getpid(), getpid(),
      MapRecord{.start = ProcessAddress{function}, .path = path, .inode = status.st_ino}};
  std::filesystem::rename(path + ".new", path);
  Binaries binaries(live_files(), {});
  const FileOffset offset{reinterpret_cast<std::uintptr_t>(original.dli_saddr) -
                          reinterpret_cast<std::uintptr_t>(original.dli_fbase)};
  EXPECT_EQ(binaries.binary_for(mapped)->symbol_at(offset), "nextafter");
  std::filesystem::remove(path);
  dlclose(library);
}

}  // namespace
}  // namespace stackwire::native
