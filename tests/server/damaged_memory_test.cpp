// Fuzzes each splicer on the memory of its real runtime, in which bits are flipped as it is read.
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <random>
#include <thread>

#include "profile/capture/record_resolver.h"
#include "profile/native/resolve/binaries.h"
#include "server/capture/feed/feed.h"
#include "server/capture/runtimes/script_readers.h"
#include "server/files/host_files.h"
#include "server/system/live_memory.h"

namespace stackwire::native {
namespace {

class DamagedMemory final : public ProcessMemory {
 public:
  DamagedMemory(int pid, const std::atomic<unsigned>& one_read_in)
      : live_(pid), one_read_in_(one_read_in) {}

  [[nodiscard]] std::size_t read(std::span<const Part> parts) const override {
    const std::size_t count = live_.read(parts);
    const std::scoped_lock lock(mutex_);
    const unsigned one_in = one_read_in_;
    for (const Part& part : parts) {
      if (one_in == 0 || part.into.empty() || random_() % one_in != 0) continue;
      for (std::size_t flips = 1 + part.into.size() / 64; flips > 0; --flips) {
        char& byte = part.into[random_() % part.into.size()];
        byte = static_cast<char>(byte ^ (1 << (random_() % 8)));
      }
    }
    return count;
  }

 private:
  LiveMemory live_;
  const std::atomic<unsigned>& one_read_in_;
  mutable std::mutex mutex_;
  mutable std::mt19937 random_{1};
};

class Splicers : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam().starts_with("node") && std::getenv("CI") == nullptr &&
        std::system("node -e 'process.exitCode = Number(parseInt(process.versions.node) < 20)'") !=
            0)
      GTEST_SKIP() << "script frames need Node.js 20 or later";
    std::string command =
        "cd " STACKWIRE_FIXTURES "/../workloads && exec " + GetParam() + " 30 >/dev/null";
    const std::array<char*, 4> words = {const_cast<char*>("sh"), const_cast<char*>("-c"),
                                        command.data(), nullptr};
    ASSERT_EQ(posix_spawnp(&pid_, "sh", nullptr, nullptr, words.data(), environ), 0);
  }
  void TearDown() override {
    if (pid_ <= 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  pid_t pid_ = 0;
};

TEST_P(Splicers, SurviveDamagedMemory) {
  std::atomic<unsigned> one_read_in = 0;
  const auto files =
      std::make_shared<HostFiles>(HostFiles::Processes::live, std::vector<std::string>());
  const auto feed =
      start_ptrace_feed({.pid = pid_,
                         .interval = std::chrono::milliseconds(2),
                         .stack_bytes = 32 << 10,
                         .scripts = std::make_shared<ScriptReaders>(files, [&](int pid) {
                           return std::make_shared<DamagedMemory>(pid, one_read_in);
                         })});
  ProfileBuilder builder;
  Binaries binaries({.files = files, .with_inlines = false}, {});
  RecordResolver resolver(binaries, feed->timing(), builder);
  const auto sample_a_while = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    for (const HeldRecord& held : feed->take().records) resolver.add(held.record);
  };
  const auto has_script = [&] {
    return std::ranges::count(builder.draft().functions, FunctionKind::script, &Function::kind) > 0;
  };
  for (int i = 0; i < 100 && !has_script(); ++i) sample_a_while();
  ASSERT_TRUE(has_script()) << "it needs the program of: " << GetParam();

  for (const unsigned one_in : {300, 100, 30, 10, 3, 1}) {
    one_read_in = one_in;
    const std::size_t before = builder.draft().sample_rows();
    for (int i = 0; i < 100 && builder.draft().sample_rows() < before + 50; ++i) sample_a_while();
    EXPECT_GE(builder.draft().sample_rows(), before + 50);
  }
}

INSTANTIATE_TEST_SUITE_P(Runtimes, Splicers,
                         ::testing::Values("/usr/bin/python3 layers.py", "node layers.js",
                                           "node wasm.js", "java Layers.java"));

}  // namespace
}  // namespace stackwire::native
