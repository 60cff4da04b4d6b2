// Replays every recording in tests/fixtures/replays, as it is and with seeded damage.
#include "tests/replay/replay.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "server/system/read_file.h"

namespace stackwire::replay {
namespace {

constexpr const char* kReplayFolder = STACKWIRE_FIXTURES "/replays/";

std::vector<std::string> replay_names(const std::string& subfolder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kReplayFolder + subfolder)) {
    if (entry.path().extension() == ".gz")
      names.push_back(subfolder + entry.path().stem().stem().string());
  }
  std::ranges::sort(names);
  return names;
}

/// Damages some of the reads, as a process that changes its memory under the reader would.
class DamagingMemory final : public native::ProcessMemory {
 public:
  enum class Damage : std::uint8_t { failed_reads, wrong_bytes };

  DamagingMemory(std::shared_ptr<const MemoryImage> intact, Damage kind, unsigned seed)
      : intact_(std::move(intact)), kind_(kind), random_(seed) {}

  /// With 0, no read is damaged.
  void damage_one_read_in(unsigned reads) { one_in_ = reads; }

  [[nodiscard]] std::size_t read(std::span<const Part> parts) const override {
    // A count of reads finds a walk that does not end, however fast the machine is.
    constexpr std::size_t kMostReads = 500'000;
    if (++reads_ > kMostReads) throw std::logic_error("the reader does not stop reading");
    const std::size_t count = intact_->read(parts);
    for (const Part& part : parts) {
      if (one_in_ == 0 || part.into.empty() || random_() % one_in_ != 0) continue;
      if (kind_ == Damage::failed_reads || random_() % 8 == 0) return random_() % (count + 1);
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
  Damage kind_;
  unsigned one_in_ = 0;
  mutable std::mt19937 random_;
  mutable std::size_t reads_ = 0;
};

/// The names of the script functions in a described sample.
std::vector<std::string_view> script_functions_in(std::string_view text) {
  std::vector<std::string_view> names;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    const bool is_other = std::ranges::any_of(
        std::array{"  thread: ", "  wait of ", " [", " (native)", " (wasm)"},
        [line](const char* mark) { return line.find(mark) != std::string_view::npos; });
    if (is_other) continue;
    take_prefix(line, "  ");
    const std::string_view name = take_until(line, ' ');
    // A function that has no file is followed directly by its line and column.
    const std::size_t position = name.find(':', name.find_last_not_of(":0123456789") + 1);
    names.push_back(name.substr(0, position));
  }
  return names;
}

/// Whether a described sample tells the user that a part of its stack is missing.
bool admits_a_gap(std::string_view text) {
  return std::ranges::any_of(
      std::array{"  loss: ", "  diagnostic: ", "(truncated)", "(unread script frame)"},
      [text](const char* mark) { return text.find(mark) != std::string_view::npos; });
}

class Replay : public ::testing::TestWithParam<std::string> {
 protected:
  std::string path_ = kReplayFolder + GetParam();
  Recording recording_ = read_recording(path_ + ".replay.gz");

  std::vector<std::string> intact_samples() {
    ReplayedProcess process(recording_);
    runtimes::ProcessRuntime runtime(process.found_runtime(), process.memory());
    std::vector<std::string> texts;
    for (const RecordedSample& sample : recording_.samples) {
      process.advance_to(sample);
      texts.push_back(process.describe(runtime, sample));
    }
    return texts;
  }
};

TEST_P(Replay, GivesTheExpectedStacks) {
  const Bytes expected = read_file(path_ + ".txt");
  EXPECT_EQ(replay_all(recording_), std::string(expected.data));
}

// A failed read may cost frames, or the class in front of a name.
TEST_P(Replay, InventsNoFunctionWhenReadsFail) {
  const std::vector<std::string> intact = intact_samples();
  std::size_t changed = 0;
  for (unsigned seed = 0; seed < 6; ++seed) {
    ReplayedProcess process(recording_);
    const auto memory = std::make_shared<DamagingMemory>(
        process.memory(), DamagingMemory::Damage::failed_reads, seed);
    runtimes::ProcessRuntime runtime(process.found_runtime(), memory);
    for (std::size_t i = 0; i < intact.size(); ++i) {
      const RecordedSample& sample = recording_.samples[i];
      process.advance_to(sample);
      memory->damage_one_read_in(0);
      runtime.needs_still_thread(Timestamp(Duration(sample.time_ns)));
      memory->damage_one_read_in(std::array{20, 5, 1}[seed % 3]);
      const std::string text = process.describe(runtime, sample);
      changed += text == intact[i] ? 0 : 1;
      if (admits_a_gap(text)) continue;
      const std::vector<std::string_view> real = script_functions_in(intact[i]);
      // No machine frame of a waiting thread shows that it runs a script if Ruby is stripped.
      const bool has_script_frames = !script_functions_in(text).empty();
      EXPECT_TRUE(has_script_frames || real.empty() || GetParam() == "aarch64-ruby-3.3-threads")
          << "the script frames were dropped silently with seed " << seed << " in:\n"
          << text;
      for (const std::string_view name : script_functions_in(text)) {
        EXPECT_TRUE(name == kAnonymousName ||
                    std::ranges::any_of(
                        real, [name](std::string_view full) { return full.ends_with(name); }))
            << name << " with seed " << seed << " in:\n"
            << text << "which should be:\n"
            << intact[i];
      }
    }
  }
  EXPECT_GT(changed, 0U) << "the failures never reached the reader";
}

TEST_P(Replay, StaysWithinItsLimitsWhenMemoryIsCorrupt) {
  const std::vector<std::string> intact = intact_samples();
  std::size_t changed = 0;
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    ReplayedProcess process(recording_);
    const auto memory = std::make_shared<DamagingMemory>(process.memory(),
                                                         DamagingMemory::Damage::wrong_bytes, seed);
    runtimes::ProcessRuntime runtime(process.found_runtime(), memory);
    for (std::size_t i = 0; i < intact.size(); ++i) {
      RecordedSample sample = recording_.samples[i];
      process.advance_to(sample);
      // Damage to the runtime's tables mostly ends the reading at once, so most seeds spare them.
      if (seed % 4 != 0) runtime.needs_still_thread(Timestamp(Duration(sample.time_ns)));
      memory->damage_one_read_in(std::array{50, 10, 3}[seed % 3]);
      if (seed % 2 != 0)
        memory->damage({0, {reinterpret_cast<char*>(sample.stack.data()), sample.stack.size()}});
      const bool had_given_up = runtime.has_given_up();
      const std::string text = process.describe(runtime, sample);
      changed += text == intact[i] ? 0 : 1;
      EXPECT_LT(text.size(), intact[i].size() + 8192)
          << "the reader followed a cycle, or trusted a length";
      if (runtime.has_given_up() && !had_given_up) {
        EXPECT_NE(text.find("  diagnostic: "), std::string::npos) << "it gave up silently";
      }
    }
  }
  EXPECT_GT(changed, 0U) << "the damage never reached the reader";
}

class TaskReplay : public Replay {};

TEST_P(TaskReplay, GivesTheExpectedTasks) {
  EXPECT_EQ(replay_all(recording_), std::string(read_file(path_ + ".txt").data));
}

// A running program changes its tasks under the reader all the time, so damage must leave no trace.
TEST_P(TaskReplay, StaysWithinItsLimitsAndRecoversWhenMemoryIsCorrupt) {
  ReplayedProcess process(recording_);
  const RecordedSample& sample = recording_.samples.at(0);
  process.advance_to(sample);
  const auto memory =
      std::make_shared<DamagingMemory>(process.memory(), DamagingMemory::Damage::wrong_bytes, 1);
  runtimes::ProcessRuntime runtime(process.found_runtime(), memory);
  process.describe(runtime, sample);
  const std::unique_ptr<native::TaskReader> reader = runtime.open_tasks();
  ASSERT_TRUE(reader && reader->has_started());
  const auto outline_of = [](const std::vector<native::SuspendedTask>& tasks) {
    std::string text;
    for (const native::SuspendedTask& task : tasks) {
      EXPECT_LE(task.frames.size(), native::kMaxTaskFrames);
      EXPECT_LT(task.name.size() + task.object.size() + task.holder.size(), 16'384U);
      text += fmt::format("{} {} {}\n", task.name, to_string(task.cause), task.frames.size());
    }
    return text;
  };
  const std::string intact = outline_of(read_tasks(*reader));
  std::size_t changed = 0;
  for (unsigned pass = 0; pass < 150; ++pass) {
    memory->damage_one_read_in(std::array{30, 10, 3}[pass % 3]);
    changed += outline_of(read_tasks(*reader)) == intact ? 0 : 1;
  }
  EXPECT_GT(changed, 10U) << "the damage hardly reached the reader";
  memory->damage_one_read_in(0);
  EXPECT_EQ(outline_of(read_tasks(*reader)), intact);
}

std::string name_of_replay_test(const ::testing::TestParamInfo<std::string>& test) {
  std::string name(file_name(test.param));
  std::ranges::replace_if(name, [](char c) { return c == '-' || c == '.'; }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Runtimes, Replay, ::testing::ValuesIn(replay_names("")),
                         name_of_replay_test);
INSTANTIATE_TEST_SUITE_P(Runtimes, TaskReplay, ::testing::ValuesIn(replay_names("tasks/")),
                         name_of_replay_test);

}  // namespace
}  // namespace stackwire::replay
