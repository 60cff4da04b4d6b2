#include <gmock/gmock.h>
#include <stackwire/samples.h>

#include <sstream>
#include <thread>

#include "server/embed/sample_store.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

SamplePoint point_at(int milliseconds, std::uint64_t thread_id = 7) {
  return {std::chrono::steady_clock::time_point(std::chrono::milliseconds(milliseconds)),
          thread_id};
}

Profile trace_of(SampleSink& sink) {
  std::ostringstream trace;
  sink.write_trace(trace);
  return read_text(trace.str());
}

TEST(Sink, WritesATraceWithNoServer) {
  SampleSink sink("MyLang");
  sink.name_thread(7, "js");
  std::string name = "main";
  const CallFrame main{
      .name = name, .url = "file:///app.my", .script_id = 3, .line = 9, .column = 2};
  const std::array outer = {sink.intern(main)};
  EXPECT_EQ(sink.intern(main), outer[0]);
  sink.add(point_at(2), std::array{CallFrame{CallFrame::Kind::garbage_collector}, main});
  name = "gone";

  SamplePoint reading = point_at(3);
  reading.vm_tag = VmTag::native;
  reading.fiber_id = 12;
  reading.exit_frame = true;
  SamplePoint cut = point_at(4);
  cut.truncated = true;
  for (const SamplePoint& point : {point_at(1), reading, cut}) sink.add(point, outer);
  sink.add(point_at(5), std::span<InternedFrame>());

  const Profile profile = trace_of(sink);
  EXPECT_THAT(timeline_of(profile),
              ElementsAre("1000+1000 main", "2000+1000 main;(garbage collector)",
                          "3000+1000 main;Native", "4000+1000 (truncated);main", "5000+1000 "));
  EXPECT_EQ(profile.title_of(profile.threads[0]), "MyLang: js");
  EXPECT_EQ(profile.label_value(profile.threads[0].samples({})[2].labels, kFiberKey), "12");
  const Report report = make_report(profile);
  EXPECT_THAT(report.vm_tags, ElementsAre(Pair("Native", 1)));
  const Function read = function_named(report, "main").function;
  EXPECT_EQ(std::tie(read.url, read.line, read.column), std::tuple("file:///app.my", 9, 2));

  sink.add(point_at(6), outer);
  EXPECT_THAT(timeline_of(trace_of(sink)), ElementsAre("6000+1000 main"));
}

TEST(Sink, OnlyTheBadSamplesAreSkipped) {
  SampleSink sink("MyLang");
  const InternedFrame frame = sink.intern({.name = "f"});
  sink.add(point_at(1), std::array{frame});
  sink.add(point_at(2), std::array{InternedFrame{99}});
  sink.add(point_at(3), std::vector(embed::kMaxSinkDepth + 1, frame));
  sink.add({.time = std::chrono::steady_clock::time_point::max()}, std::array{frame});
  const Report report = make_report(trace_of(sink));
  EXPECT_EQ(report.samples, 2);
  EXPECT_EQ(report.truncated, 1);
  EXPECT_EQ(Duration(report.total), std::chrono::milliseconds(2));
  EXPECT_THAT(report.losses, ElementsAre(Pair("bad_record", 1), Pair("bad_time", 1)));

  std::ostream nowhere(nullptr);
  EXPECT_THROW(sink.write_trace(nowhere), std::runtime_error);
}

TEST(Sink, TakesSamplesFromManyThreads) {
  SampleSink sink("MyLang");
  std::vector<std::jthread> threads(4);
  for (std::size_t id = 0; id < threads.size(); ++id) {
    threads[id] = std::jthread([&sink, id] {
      for (int i = 0; i < 1000; ++i) {
        sink.add(point_at(i, id), std::array{sink.intern({.name = std::to_string(id)})});
      }
    });
  }
  threads.clear();
  const Report report = make_report(trace_of(sink));
  ASSERT_EQ(report.functions.size(), 4);
  for (const auto& row : report.functions) EXPECT_EQ(row.self.samples, 1000);
}

}  // namespace
}  // namespace stackwire::testing
