#include "server/capture/tasks/map_watcher.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <thread>

namespace stackwire::native {
namespace {

/// Maps the first page of a fixture as code, at `address` unless that is null.
void* map_as_code(const char* path, void* address) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  void* code = mmap(address, 4096, PROT_READ | PROT_EXEC,
                    MAP_PRIVATE | (address != nullptr ? MAP_FIXED : 0), file, 0);
  close(file);
  return code;
}

TEST(MapWatcher, NoticesAtOnceThatALibraryHasTakenTheAddressOfAnother) {
  void* code = map_as_code(STACKWIRE_FIXTURES "/arm/aarch64", nullptr);
  ASSERT_NE(code, MAP_FAILED);
  const auto address = reinterpret_cast<std::uintptr_t>(code);
  MapWatcher watcher;
  watcher.find_new(getpid(), address);
  // After a quiet spell, the watcher would not read all the mappings again for a quarter of it.
  std::this_thread::sleep_for(std::chrono::milliseconds(40));
  EXPECT_THAT(watcher.find_new(getpid(), address), ::testing::IsEmpty());

  ASSERT_EQ(map_as_code(STACKWIRE_FIXTURES "/go/heap.pprof", code), code);
  const std::vector<procfs::Map> added = watcher.find_new(getpid(), address);
  munmap(code, 4096);
  ASSERT_EQ(added.size(), 1);
  EXPECT_THAT(added[0].path, ::testing::EndsWith("/go/heap.pprof"));
}

}  // namespace
}  // namespace stackwire::native
