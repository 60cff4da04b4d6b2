#include <gmock/gmock.h>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "profile/base/encoding.h"
#include "profile/formats/pprof/message.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
namespace field = pprof::profile;

/// Writes a pprof file in which each function has one location, with the function's own id.
class PprofFile {
 public:
  PprofFile() { string(""); }

  PprofFile& type(const std::string& name, const std::string& unit,
                  pprof::Field as = field::kSampleType) {
    add(as, {{1, string(name)}, {2, string(unit)}});
    return *this;
  }
  PprofFile& number(pprof::Field which, std::uint64_t value) {
    protozero::pbf_writer(bytes_).add_uint64(which, value);
    return *this;
  }
  PprofFile& text(pprof::Field which, const std::string& value) {
    return number(which, string(value));
  }
  PprofFile& sample(const std::vector<std::string>& innermost_first,
                    const std::vector<std::int64_t>& values) {
    std::vector<std::uint64_t> ids;
    for (const std::string& name : innermost_first) {
      ids.push_back(string(name));
      add(field::kFunction, {{1, ids.back()}, {2, ids.back()}});
      std::string location;
      protozero::pbf_writer(location).add_uint64(1, ids.back());
      protozero::pbf_writer(location).add_message(4, message({{1, ids.back()}}));
      protozero::pbf_writer(bytes_).add_message(field::kLocation, location);
    }
    std::string made;
    protozero::pbf_writer(made).add_packed_uint64(1, ids.begin(), ids.end());
    protozero::pbf_writer(made).add_packed_int64(2, values.begin(), values.end());
    protozero::pbf_writer(bytes_).add_message(field::kSample, made);
    return *this;
  }
  [[nodiscard]] std::string bytes() const { return bytes_ + strings_; }
  [[nodiscard]] Profile read() const { return read_text(bytes()); }

 private:
  using Fields = std::initializer_list<std::pair<pprof::Field, std::uint64_t>>;

  static std::string message(Fields fields) {
    std::string made;
    for (const auto& [which, value] : fields) protozero::pbf_writer(made).add_uint64(which, value);
    return made;
  }
  void add(pprof::Field which, Fields fields) {
    protozero::pbf_writer(bytes_).add_message(which, message(fields));
  }
  std::uint64_t string(const std::string& value) {
    protozero::pbf_writer(strings_).add_string(field::kString, value);
    return count_++;
  }

  std::string bytes_, strings_;
  std::uint64_t count_ = 0;
};

TEST(Pprof, UnitsAreScaledOnTheWayInAndBackOnTheWayOut) {
  const Profile first = PprofFile()
                            .type("delay", "milliseconds")
                            .type("space", "kilobytes")
                            .type("retries", "widgets")
                            .text(field::kDefaultSampleType, "space")
                            .sample({"f"}, {3, -2, 7})
                            .read();
  for (const Profile& profile :
       {first, read_text(written(first, "pprof")), read_text(written(first))}) {
    const Report report = make_report(profile);
    EXPECT_EQ(report.metric.name, "space");
    EXPECT_THAT(
        report.metrics,
        ElementsAre(std::pair(Metric{"delay", Unit::nanoseconds, "milliseconds"}, 3'000'000),
                    std::pair(Metric{"space", Unit::bytes, "kilobytes"}, -2048),
                    std::pair(Metric{"retries", Unit::count, "widgets"}, 7)));
  }
}

TEST(Pprof, ACountOfSamplesWithAPeriodIsTime) {
  const Profile profile = PprofFile()
                              .type("samples", "count")
                              .type("cpu", "microseconds", field::kPeriodType)
                              .number(field::kPeriod, 250)
                              .sample({"f"}, {8})
                              .sample({}, {4})
                              .read();
  for (const Report& report :
       {make_report(profile), make_report(read_text(written(profile, "pprof")))}) {
    EXPECT_EQ(report.samples, 12);
    EXPECT_EQ(report.total, 3'000'000);
    EXPECT_EQ(function_named(report, "(no stack)").self.amount, 1'000'000);
    EXPECT_EQ(report.metrics.size(), 2);
  }
}

TEST(Pprof, DroppingAFrameAlsoDropsItsCallees) {
  const Profile profile = PprofFile()
                              .type("cpu", "microseconds")
                              .text(field::kDropFrames, ".*alloc")
                              .text(field::kKeepFrames, "my_alloc")
                              .sample({"slow", "malloc(unsigned long)", "my_alloc", "main"}, {1})
                              .sample({"b", "a", "calloc"}, {1})
                              .read();
  EXPECT_THAT(timeline_of(profile), ElementsAre("0+1 main;my_alloc", "1+1 calloc;a;b"));
}

TEST(Pprof, AFileThatIsCutAnywhereSaysSo) {
  const std::string whole =
      PprofFile().type("cpu", "nanoseconds").sample({"inner", "outer"}, {5}).bytes();
  for (std::size_t size = 6; size < whole.size(); ++size) {
    EXPECT_THAT(read_error(whole.substr(0, size)), HasSubstr("cut short")) << size;
  }
}

TEST(Pprof, IdsRunInOrderAndFilesArePaths) {
  const Bytes plain =
      decode(Bytes::from(written(read_fixture("dart/split-usertags.json.gz"), "pprof")));
  for (const pprof::Field table : {field::kLocation, field::kFunction}) {
    std::uint64_t expected = 0;
    for (const pprof::Message& entry : pprof::Message(plain.data).messages(table))
      ASSERT_EQ(entry[1], ++expected);
    EXPECT_GT(expected, 0);
  }
  EXPECT_THAT(std::string(plain.data), HasSubstr("/split.dart"));
  EXPECT_THAT(std::string(plain.data), ::testing::Not(HasSubstr("file://")));
}

TEST(Pprof, APeriodThatIsAbsurdOrOverflowsGivesNoTimeAndLosesNothing) {
  for (const auto& [period, hot] : {std::pair(1'000'000'000L, 99'900L), {1000L, 1L << 40}}) {
    const Profile profile = PprofFile()
                                .type("samples", "count")
                                .type("cpu", "milliseconds", field::kPeriodType)
                                .number(field::kPeriod, period)
                                .sample({"hot"}, {hot})
                                .sample({"cold"}, {100})
                                .read();
    const Report report = make_report(profile);
    EXPECT_EQ(report.metrics.size(), 1);
    EXPECT_EQ(function_named(report, "hot").self.amount, hot);
    EXPECT_TRUE(profile.losses.empty());
  }
}

TEST(Pprof, TheStatedDefaultTypeComesBeforeCpuTime) {
  const Profile profile = PprofFile()
                              .type("space", "bytes")
                              .type("cpu", "nanoseconds")
                              .text(field::kDefaultSampleType, "space")
                              .sample({"f"}, {3, 7})
                              .read();
  EXPECT_EQ(make_report(profile).metric.name, "space");
}

}  // namespace
}  // namespace stackwire::testing
