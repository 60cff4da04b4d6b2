#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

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

/// The binary for a memfd with this content, which is mapped as code.
std::optional<std::string> library_in_memfd(std::string_view content) {
  const Descriptor file(memfd_create("plugin", MFD_CLOEXEC));
  EXPECT_EQ(write(file.get(), content.data(), content.size()), content.size());
  void* code = mmap(nullptr, content.size(), PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0);
  Binaries binaries({.files = std::make_shared<HostFiles>(HostFiles::Processes::live,
                                                          std::vector<std::string>())},
                    {});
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

}  // namespace
}  // namespace stackwire::native
