#include "profile/runtimes/glibc/joined_thread.h"

#include <gtest/gtest.h>
#include <pthread.h>
#include <unistd.h>

#include <thread>

#include "server/system/live_memory.h"

namespace stackwire::runtimes {
namespace {

TEST(JoinedThread, IsFoundFromTheStateInItsDescriptor) {
  std::thread([] {
    // Older versions of glibc have the same layout up to where 2.43 has the state.
    const LiveMemory memory(getpid());
    std::uint64_t id = pthread_self();
    while (memory.value<std::int32_t>(id).value() != gettid()) id += 8;
    constexpr std::uint64_t kIdToState = 0x358;
    EXPECT_EQ(joined_thread(memory, id + kIdToState, /*expected_value=*/2), gettid());
    EXPECT_EQ(joined_thread(memory, id, gettid()), gettid());
    EXPECT_EQ(joined_thread(memory, id, 2), 2);
  }).join();
}

}  // namespace
}  // namespace stackwire::runtimes
