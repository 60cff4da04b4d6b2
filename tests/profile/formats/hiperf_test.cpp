#include <gmock/gmock.h>
#include <linux/perf_event.h>

#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

std::string counted(const std::string& text) { return packed(int(text.size() + 1)) + text + '\0'; }

std::string user_record(int type, const std::string& body) {
  return packed(type, short{PERF_RECORD_MISC_USER}, short(body.size() + 8)) + body;
}

/// A library that is mapped at 0x5000, with `outer` at 0x5100 and `inner` at 0x5200.
std::string hiperf_file(const std::string& samples, const std::string& stack_table = packed(0)) {
  const perf_event_attr event{.size = sizeof event,
                              .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                             PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN};
  const std::string records =
      user_record(PERF_RECORD_COMM, packed(9, 9) + "app" + '\0') +
      user_record(PERF_RECORD_MMAP, packed(9, 9, 0x5000L, 0x1000L, 0x2000L) + "/lib/a.so" + '\0') +
      samples;
  const std::string symbols = packed(1) + counted("/lib/a.so") + packed(3, 0x3000L, 0x2000L) +
                              counted("") + packed(2, 0x3100L, 0x100) + counted("outer") +
                              packed(0x3200L, 0) + counted("inner");
  const std::size_t data = 104 + sizeof event + 16;
  const std::size_t features = data + records.size() + 32;
  constexpr long kSymbolsAndStacks = 0b100001;
  return "PERFILE2" +
         packed(104L, data - 104, 104L, data - 104, data, records.size(), 0L, 0L, 0L, 0L, 0L,
                kSymbolsAndStacks, event, 0L, 0L) +
         records + packed(features, symbols.size(), features + symbols.size(), stack_table.size()) +
         symbols + stack_table;
}

std::string cycles_sample(long microseconds, long period, const std::string& chain) {
  return user_record(PERF_RECORD_SAMPLE,
                     packed(0x5210L, 9, 9, microseconds * 1000, period) + chain);
}

TEST(Hiperf, UsesEmbeddedSymbolsAndConvertsCyclesToTime) {
  const std::string chain = packed(4L, PERF_CONTEXT_USER, 0x5210L, 0x5200L, 0L);
  const Profile profile = read_text(hiperf_file(cycles_sample(2000, 2'000'000, chain) +
                                                cycles_sample(1000, 2'000'000, chain) +
                                                cycles_sample(3000, 2'000'000, chain)));
  EXPECT_EQ(profile.format, "hiperf");
  EXPECT_EQ(profile.title_of(profile.threads.at(0)), "app: app");
  EXPECT_THAT(timeline_of(profile),
              ::testing::ElementsAre("1000+1000 outer;inner", "2000+1000 outer;inner",
                                     "3000+1000 outer;inner"));
}

TEST(Hiperf, StacksComeFromTheTableAndABadIdIsCounted) {
  const std::string table = packed(1, 9, 64, 2, 5, 0x5210L | 6L << 40, 6, 0x5110L);
  const Profile profile =
      read_text(hiperf_file(cycles_sample(1000, 2'000'000, packed(0L, 2L << 23 | 5)) +
                                cycles_sample(2000, 2'000'000, packed(0L, 2L << 23 | 7)),
                            table));
  EXPECT_EQ(timeline_of(profile).at(0), "1000+1000 outer;inner");
  EXPECT_EQ(profile.losses, Losses({{"unknown_node", 1}}));
}

TEST(Hiperf, ARecordWithAnOversizedCallChainIsSkipped) {
  const Profile profile = read_text(
      hiperf_file(cycles_sample(1000, 1, packed(1L << 61)) + cycles_sample(2000, 1, packed(0L))));
  EXPECT_EQ(profile.sample_rows(), 1);
  EXPECT_EQ(profile.losses, Losses({{"bad_record", 1}}));
}

}  // namespace
}  // namespace stackwire::testing
