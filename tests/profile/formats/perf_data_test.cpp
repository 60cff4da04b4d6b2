#include <gmock/gmock.h>
#include <linux/perf_event.h>

#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

/// Writes a perf.data as `perf record -o -` does. Its events have the ids 1, 2 and so on.
class PipedPerfData {
 public:
  PipedPerfData& event(std::uint64_t software_event) {
    constexpr int kAttributesRecord = 64;
    const perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE,
                                     .size = sizeof attributes,
                                     .config = software_event,
                                     .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                    PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                                    PERF_SAMPLE_PERIOD,
                                     .sample_id_all = 1};
    return add(kAttributesRecord, packed(attributes, ++events_));
  }
  PipedPerfData& sample(long event_id, long address = 0x5000) {
    return add(PERF_RECORD_SAMPLE, packed(address, 9, 9, time_ += 1'000'000, event_id, 1000L));
  }
  PipedPerfData& record(int type, const std::string& body, long time = 1, int misc = 0) {
    return add(type, body + packed(9, 9, time, 1L), misc);
  }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  PipedPerfData& add(int type, const std::string& body, int misc = 0) {
    bytes_ += packed(type, short(misc | PERF_RECORD_MISC_USER), short(body.size() + 8)) + body;
    return *this;
  }

  std::string bytes_ = "PERFILE2" + packed(16L);
  long events_ = 0;
  long time_ = 0;
};

TEST(PerfData, LostSamplesAreCountedOnce) {
  PipedPerfData file;
  const auto lost = [&] { return read_text(file.bytes()).losses; };
  file.event(PERF_COUNT_SW_CPU_CLOCK).sample(1).record(PERF_RECORD_LOST_SAMPLES, packed(90L));
  EXPECT_EQ(lost(), Losses({{"lost_by_kernel", 90}}));
  file.record(PERF_RECORD_LOST, packed(1L, 5L)).record(PERF_RECORD_LOST_SAMPLES, packed(7L), 0);
  EXPECT_EQ(lost(), Losses({{"lost_by_kernel", 97}})) << "the last total includes the overflow";
  file.record(PERF_RECORD_LOST_SAMPLES, packed(1000L), 0, 1 << 15);
  EXPECT_EQ(lost(), Losses({{"lost_by_kernel", 97}})) << "what a filter leaves out is no loss";
}

TEST(PerfData, OpensOnAnEventThatHasSamples) {
  PipedPerfData file;
  file.event(PERF_COUNT_SW_CPU_CLOCK).event(PERF_COUNT_SW_PAGE_FAULTS).sample(2).sample(2);
  const Report faults = make_report(read_text(file.bytes()));
  EXPECT_EQ(faults.metric.name, "page-faults");
  EXPECT_EQ(faults.samples, 2);
  EXPECT_EQ(make_report(read_text(file.sample(1).bytes())).metric.name, "cpu");
}

}  // namespace
}  // namespace stackwire::testing
