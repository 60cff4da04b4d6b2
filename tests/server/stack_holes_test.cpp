#include "server/capture/perf/stack_holes.h"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/profiles.h"

namespace stackwire {
namespace {

TEST(StackHoles, UntouchedPagesOfAStackAreMappedAndItsNeighbourIsLeftAlone) {
  const std::size_t page = getpagesize();
  auto* stack = static_cast<char*>(
      mmap(nullptr, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(stack + 2 * page, page, PROT_READ);
  stack[0] = 1;
  const std::string registers = testing::packed(stack + page - 64);
  StackHoles holes;
  for (int i = 0; i < 3; ++i) {
    holes.note(getpid(), {.user_arch = native::Arch::x86_64,
                          .register_mask = 1 << 7,
                          .registers = registers,
                          .stack = {stack + page - 64, 64}});
  }
  std::array<unsigned char, 3> present{};
  mincore(stack, 3 * page, present.data());
  EXPECT_THAT(present, ::testing::ElementsAre(1, 1, 0));
  munmap(stack, 3 * page);
}

}  // namespace
}  // namespace stackwire
