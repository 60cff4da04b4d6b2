// Replays every recording in tests/fixtures/replays, as it is and with seeded damage.
#include "tests/replay/replay.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "server/system/read_file.h"

namespace stackwire::replay {
namespace {

constexpr std::string_view kReplayFolder = STACKWIRE_FIXTURES "/replays/";

std::vector<std::string> replay_names() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kReplayFolder)) {
    if (entry.path().extension() == ".gz") names.push_back(entry.path().stem().stem());
  }
  std::ranges::sort(names);
  return names;
}

/// Damages some of the reads, as a process that changes its memory under the reader would.
class DamagingMemory final : public native::ProcessMemory {
 public:
  DamagingMemory(std::shared_ptr<const MemoryImage> intact, unsigned seed)
      : intact_(std::move(intact)), random_(seed) {}

  /// With 0, no read is damaged.
  void damage_one_read_in(unsigned reads) { one_in_ = reads; }

  [[nodiscard]] std::size_t read(std::span<const Part> parts) const override {
    // A count of reads finds a walk that does not end, however fast the machine is.
    constexpr std::size_t kMostReads = 500'000;
    if (++reads_ > kMostReads) throw std::logic_error("the reader does not stop reading");
    const std::size_t count = intact_->read(parts);
    for (const Part& part : parts) {
      if (one_in_ == 0 || part.into.empty() || random_() % one_in_ != 0) continue;
      if (random_() % 8 == 0) return random_() % (count + 1);
      damage(part);
    }
    return count;
  }

  /// Flips bits, and writes extreme values and pointers that lead round in circles.
  void damage(const Part& part) const {
    const std::size_t size = part.into.size();
    for (std::size_t left = 1 + std::min<std::size_t>(size / 64, 64); left > 0; --left) {
      const std::size_t at = random_() % size / 8 * 8;
      const std::size_t width = std::min<std::size_t>(8, size - at);
      std::uint64_t word = 0;
      std::memcpy(&word, &part.into[at], width);
      const std::array<std::uint64_t, 6> choices = {word ^ (std::uint64_t{1} << random_() % 64),
                                                    word ^ (std::uint64_t{1} << random_() % 16),
                                                    0,
                                                    UINT64_MAX,
                                                    part.address + at - 8 * (random_() % 8),
                                                    part.address + 1};
      std::memcpy(&part.into[at], &choices[random_() % choices.size()], width);
    }
  }

 private:
  std::shared_ptr<const MemoryImage> intact_;
  unsigned one_in_ = 0;
  mutable std::mt19937 random_;
  mutable std::size_t reads_ = 0;
};

class Replay : public ::testing::TestWithParam<std::string> {
 protected:
  std::string path_ = std::string(kReplayFolder) + GetParam();
  Recording recording_ = read_recording(path_ + ".replay.gz");
};

TEST_P(Replay, GivesTheExpectedStacks) {
  const Bytes expected = read_file(path_ + ".txt");
  EXPECT_EQ(replay_all(recording_), std::string(expected.data));
}

TEST_P(Replay, SurvivesDamage) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    ReplayedProcess process(recording_);
    const auto memory = std::make_shared<DamagingMemory>(process.memory(), seed);
    runtimes::ProcessRuntime runtime(process.found_runtime(), memory);
    for (RecordedSample sample : recording_.samples) {
      process.advance_to(sample);
      // Damage to the runtime's tables mostly ends the reading at once, so most seeds spare them.
      if (seed % 4 != 0) runtime.needs_still_thread(Timestamp(Duration(sample.time_ns)));
      memory->damage_one_read_in(std::array{50, 10, 3}[seed % 3]);
      if (seed % 2 != 0)
        memory->damage({0, {reinterpret_cast<char*>(sample.stack.data()), sample.stack.size()}});
      EXPECT_NE(process.describe(runtime, sample), "");
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Runtimes, Replay, ::testing::ValuesIn(replay_names()),
                         [](const ::testing::TestParamInfo<std::string>& test) {
                           std::string name = test.param;
                           std::ranges::replace_if(
                               name, [](char c) { return c == '-' || c == '.'; }, '_');
                           return name;
                         });

}  // namespace
}  // namespace stackwire::replay
