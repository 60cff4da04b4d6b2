#include <fmt/core.h>
#include <gmock/gmock.h>

#include "profile/model/own_code.h"
#include "profile/model/source_fingerprint.h"
#include "profile/render/summary_text.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kScriptWithPandas =
    "<module> (/app/etl.py:9);clean (/app/etl.py:3);apply (/env/site-packages/pd/core.py:70) 60\n"
    "<module> (/app/etl.py:9);clean (/app/etl.py:4) 10\n"
    "<module> (/app/etl.py:1);<module> (/env/site-packages/pd/core.py:2) 25\n"
    "run (/usr/lib/python3.11/threading.py:5) 5\n";

std::vector<std::string> self_samples_of(const Report& report) {
  std::vector<std::string> rows;
  for (const Report::GroupRow& row : report.groups) {
    if (row.self.samples > 0) rows.push_back(fmt::format("{} {}", row.name, row.self.samples));
  }
  return rows;
}

/// The names of those functions that are own. Each is a name, a URL and the path of a binary.
std::vector<std::string> own_among(const std::vector<std::array<std::string, 3>>& functions,
                                   const std::vector<std::string>& folders = {}) {
  ProfileBuilder builder;
  for (const auto& [name, url, binary] : functions) {
    const FunctionKind kind = binary.empty() ? FunctionKind::script : FunctionKind::native;
    builder.location({.function = builder.function({.kind = kind, .name = name, .url = url}),
                      .mapping = binary.empty() ? MappingId::none : builder.mapping({binary})});
  }
  const std::vector<bool> is_own = own_functions(builder.draft(), folders);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < is_own.size(); ++i) {
    if (is_own[i]) names.push_back(builder.draft().functions[i].name);
  }
  return names;
}

TEST(OwnCode, LeavesOutRuntimesPackagesAndSystemLibraries) {
  EXPECT_THAT(own_among({{"eval", "", "/opt/env/bin/python3.12"},
                         {"deflate", "", "/opt/env/lib/libz.so.1"},
                         {"subtract", "", "/home/u/.venv/lib/python3.12/site-packages/np/m.so"},
                         {"SSL_read", "", "/usr/lib/x86_64-linux-gnu/libssl.so.3"},
                         {"RawMatch", "", "/usr/bin/node"},
                         {"handle", "file:///app/node_modules/express/index.js", ""},
                         {"parse", "", ""},
                         {"sort", "file:///usr/include/c++/12/bits/stl_algo.h", "/app/server"},
                         {"extension", "", "/app/libfast.so"},
                         {"compile", "", "/usr/lib/gcc/x86_64-linux-gnu/12/cc1plus"},
                         {"route", "file:///app/server.js", ""}}),
              ElementsAre("extension", "route"));
  EXPECT_THAT(own_among({{"compile", "", "/usr/lib/gcc/cc1plus"}, {"free", "", "/lib/libc.so.6"}}),
              ElementsAre("compile"));
}

TEST(OwnCode, InJavaMeansThePackagesWhoseSourceWasFound) {
  std::vector<std::array<std::string, 3>> functions = {
      {"java.util.HashMap.get", "java/util/HashMap.java", ""},
      {"org.apache.maven.Maven.run", "org/apache/maven/Maven.java", ""},
      {"net.rare.Parser.parse", "net/rare/Parser.java", ""},
      {"com.shop.tax.Rates.of", "com/shop/tax/Rates.java", ""}};
  EXPECT_THAT(own_among(functions), ElementsAre("net.rare.Parser.parse", "com.shop.tax.Rates.of"));
  EXPECT_THAT(own_among(functions, {"com/shop"}), ElementsAre("com.shop.tax.Rates.of"));
  functions.push_back({"com.shop.Cart.sum", "file:///app/src/com/shop/Cart.java", ""});
  EXPECT_THAT(own_among(functions), ElementsAre("com.shop.tax.Rates.of", "com.shop.Cart.sum"));
}

TEST(OwnCode, APathReplacesTheGuess) {
  const std::vector<std::array<std::string, 3>> functions = {
      {"mine", "file:///app/a.js", ""},
      {"installed", "file:///app/node_modules/shop/b.js", ""},
      {"neighbour", "file:///application/c.js", ""}};
  EXPECT_THAT(own_among(functions, {"/app/"}), ElementsAre("mine"));
  EXPECT_THAT(own_among(functions, {"/app/node_modules/shop"}), ElementsAre("installed"));
}

TEST(OwnCode, IsChargedWithTheLibraryCodeThatItCalls) {
  const Profile profile = read_text(kScriptWithPandas);
  EXPECT_THAT(self_samples_of(make_grouped_report(profile, "line")),
              ElementsAre("core.py:70 60", "core.py:2 25", "etl.py:4 10", "threading.py:5 5"));
  EXPECT_THAT(self_samples_of(make_grouped_report({profile, {.own = true}}, "line")),
              ElementsAre("etl.py:3 60", "etl.py:1 25", "etl.py:4 10", "(no own code) 5"));
}

TEST(OwnCode, IsChargedWithTheAllocationsOfItsCallees) {
  ProfileBuilder builder;
  const StackId own =
      builder.stack(StackId::idle, builder.function({.name = "f", .url = "/a.py"}), 7);
  const StackId stack =
      builder.stack(own, builder.function({.name = "zeros", .url = "/site-packages/np.py"}), 2);
  builder.metric({std::string(kAllocSpaceMetric), Unit::bytes});
  builder.add_block(builder.thread(builder.process(1), 1, Pacing::stated),
                    {.allocated = at_us(5), .stack = stack, .bytes = 4096});
  builder.cover({at_us(0), at_us(10)});
  const Profile profile = std::move(builder).finish();
  const Report report = make_grouped_report({profile, {.metric = "alloc_space", .own = true}},
                                            "line", {.lines_of = "a.py"});
  EXPECT_EQ(report.groups.at(0).name, "a.py:7");
  EXPECT_EQ(report.groups.at(0).self.amount, 4096);
  EXPECT_EQ(report.calls.lines->rows.at(0).cost.self.amount, 4096);
}

TEST(Lines, AreFoundByFileOrFunctionNameAndPreferOwnCode) {
  const Profile profile = read_text(kScriptWithPandas);
  const auto text_of = [&](const std::string& name) {
    return calls_text(answer_calls(profile, stack_costs(profile), {.lines_of = name}),
                      Unit::nanoseconds, 100'000'000, SIZE_MAX, {}, {});
  };
  EXPECT_THAT(text_of("./app/etl.py"), ::testing::ContainsRegex("60.0 ms +3\n"));
  EXPECT_THAT(text_of("<module>"), HasSubstr("1 other lines are not shown"));
  EXPECT_THAT(text_of("<module>"), Not(HasSubstr("site-packages")));
  EXPECT_THAT([&] { text_of("elt.py"); },
              ::testing::ThrowsMessage<std::exception>(HasSubstr("The closest names are: etl.py")));
}

TEST(Summary, FitsItsLinesAndShowsTheSourceUnlessThatHasChanged) {
  std::string folded = kScriptWithPandas;
  for (int i = 0; i < 500; ++i) folded += fmt::format("f{0} (/app/more.py:{0}) 1\n", i + 1);
  const Report report = make_report(read_text(folded), {.summary = true});
  ShownSource source{std::make_shared<const std::string>("1\n2\n\tdf.apply(a < b > c)\n")};
  const auto text = [&] {
    return summary_text(report, 23, {.columns = 80}, [&](const std::string&) { return source; });
  };
  EXPECT_LE(std::ranges::count(text(), '\n'), 23);
  EXPECT_THAT(text(), HasSubstr("10.0%  etl.py:3  df.apply(a < b > c)  clean\n"));
  source = {.has_changed = true};
  EXPECT_THAT(text(), HasSubstr("etl.py:3  (the file has changed since the recording)"));
}

TEST(Summary, SharesABuildsWallTimeAmongItsCommands) {
  ProfileBuilder builder(Clock::monotonic);
  const auto between = [](std::int64_t from, std::int64_t to) {
    return TimeRange{at_us(1000 * from), at_us(1000 * to)};
  };
  int pid = 0;
  const auto run = [&](const char* name, const char* subject, TimeRange life, const Wait& wait) {
    const ProcessIndex process = builder.process(++pid);
    builder.set_name(process, name);
    builder.set_subject(process, subject);
    const ThreadIndex thread = builder.thread(process, pid, Pacing::stated);
    builder.watch(thread, life);
    builder.add_wait(thread, wait);
  };
  run("make", "", between(0, 1000), {between(10, 1000)});
  run("cc1plus", "heavy.cpp", between(10, 400), {between(300, 350), WaitKind::preempted});
  run("cc1plus", "light.cpp", between(10, 110), {between(10, 20), WaitKind::preempted});
  run("curl", "", between(400, 1000), {between(400, 1000)});
  const Report report = make_report(std::move(builder).finish(), {.summary = true});
  std::vector<std::string> rows;
  for (const CommandCost& row : report.summary->commands)
    rows.push_back(fmt::format("{} {}", row.title, *row.wall / 1ms));
  EXPECT_THAT(rows,
              ElementsAre("curl 600", "cc1plus heavy.cpp 340", "cc1plus light.cpp 50", "make 10"));
  EXPECT_EQ(wall_time_line(*report.summary, {}),
            "The program waited: 35% running, 60% blocked, 5% without a CPU\n");
}

TEST(SourceFingerprint, SurvivesATraceForTheFilesThatItNames) {
  Profile profile = read_text(kScriptWithPandas);
  const std::string url = function_named(make_report(profile), "clean").function.url;
  profile.source_fingerprints[url] = source_fingerprint("a\nb\n");
  const Profile again = read_text(written(Selection(profile, {.focus = "clean"}).copy()));
  EXPECT_FALSE(source_has_changed(again, url, "a\r\nb\r\n"));
  EXPECT_TRUE(source_has_changed(again, url, "\na\nb\n"));
  EXPECT_FALSE(source_has_changed(again, "/other.py", "c"));
  EXPECT_THAT(written({profile, {.focus = "run"}}), Not(HasSubstr("etl.py")));
}

}  // namespace
}  // namespace stackwire::testing
