#include <gmock/gmock.h>

#include "profile/base/error.h"
#include "profile/formats/source_map/source_map.h"
#include "server/system/read_file.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// A sample of a function `a` in http://h/dist/app.js, as the map restores it.
Profile restored(const std::string& map, std::int32_t line, std::int32_t column,
                 std::uint32_t executing = 0) {
  ProfileBuilder builder;
  const FunctionId frame = builder.function(
      {.name = "a", .url = "http://h/dist/app.js?v=1", .line = line, .column = column});
  builder.add_sample(builder.thread(builder.process(1), 1, Pacing::observed),
                     {.stack = builder.stack(StackId::idle, frame, executing)});
  return with_sources_restored(std::move(builder).finish(),
                               std::array{SourceMap::parse("app.js.map", Bytes::from(map))});
}

TEST(SourceMap, BytecodeMapsToItsLines) {
  const SourceMap map = SourceMap::parse(
      "mixed-bytecode.map", read_file(STACKWIRE_FIXTURES "/hermes/mixed-bytecode.map"));
  EXPECT_EQ(map.find({0, 308})->original, (SourceMap::Position{2, 0}));
  EXPECT_EQ(map.find({0, 775 + 24})->original, (SourceMap::Position{13, 44}));

  const Report report =
      make_report(with_sources_restored(read_fixture("hermes/mixed-bytecode.json.gz"), {&map, 1}));
  const Report from_source = make_report(read_fixture("hermes/mixed-debuginfo.json.gz"));
  for (const char* name : {"hot", "warm", "churn", "splitRound", "runFor"}) {
    EXPECT_EQ(function_named(report, name).function, function_named(from_source, name).function)
        << name;
  }
  EXPECT_EQ(function_named(report, "hot").self.samples, 79);
  EXPECT_THAT(warning_texts(report.diagnostics), ElementsAre());
}

TEST(SourceMap, LinesThatCompileToNothingAreCounted) {
  // Generated lines 2 and 3 come from lines 111 and 112, all counted from 1.
  const Profile profile =
      restored(R"({"version":3,"sources":["../src/app.ts"],"mappings":";AA8GA;AACA"})", 1, 10, 3);
  EXPECT_EQ(profile.functions.at(0),
            (Function{.name = "a", .url = "http://h/src/app.ts", .line = 110, .column = 0}));
  EXPECT_EQ(profile.locations.at(0).line, 112);
}

TEST(SourceMap, TheExecutingLineOfMinifiedCodeIsUnknown) {
  EXPECT_EQ(
      restored(R"({"sources":["a.ts"],"mappings":"AAAA,KACA"})", 0, 0, 1).locations.at(0).line, 0);
}

TEST(SourceMap, MetrosTableNamesTheEnclosingFunction) {
  const std::string map =
      R"({"version":3,"sources":["App.js"],"names":[],"mappings":"AAAA,UAEE,UAGF",
      "x_facebook_sources":[[{"names":["<global>","App#render"],"mappings":"AAA;ECE;ADG"}]]})";
  EXPECT_EQ(restored(map, 0, 12).functions.at(0).name, "App#render");
  EXPECT_EQ(restored(map, 0, 20).functions.at(0).name, "<global>");
}

TEST(SourceMap, AFunctionTakesTheNameOfItsIdentifierAndNotOfAParameter) {
  // function a(b){}
  const std::string map =
      R"({"sources":["a.ts"],"names":["render","props"],"mappings":"AAAA,SAASA,EAAOC"})";
  EXPECT_EQ(restored(map, 0, 10).functions.at(0).name, "render");
  EXPECT_EQ(restored(map, 0, 0).functions.at(0).name, "render");
  // An arrow function's position is that of its parameter.
  EXPECT_EQ(restored(R"({"sources":["a.ts"],"names":["props"],"mappings":"AAAA,KAAKA"})", 0, 5)
                .functions.at(0)
                .name,
            "a");
}

TEST(SourceMap, ASectionsColumnMovesOnlyItsFirstLine) {
  const std::string map =
      R"({"sections":[{"offset":{"line":0,"column":0},"map":{"sources":["a.ts"],"mappings":"AAAA"}},
      {"map":{"sourceRoot":"/src","sources":["b.ts"],"mappings":"AAAA;AAIA,IACA"},"offset":{"line":0,"column":50}}]})";
  EXPECT_EQ(restored(map, 0, 49).functions.at(0).url, "http://h/dist/a.ts");
  EXPECT_EQ(restored(map, 0, 50).functions.at(0).url, "/src/b.ts");
  EXPECT_EQ(restored(map, 1, 4).functions.at(0).line, 5);
}

TEST(SourceMap, AMapForNoScriptChangesNothingAndSaysSo) {
  const SourceMap map =
      SourceMap::parse("other.js.map", Bytes::from(R"({"sources":["a.ts"],"mappings":"AAAA"})"));
  const Profile profile =
      with_sources_restored(read_fixture("firefox/jspi-raw.json.gz"), {&map, 1});
  EXPECT_THAT(warning_texts(profile.diagnostics),
              ElementsAre(HasSubstr("other.js.map matches no script")));
  EXPECT_EQ(function_named(make_report(profile), "cold").function.line, 4);
}

TEST(SourceMap, ABrokenMapNamesThePlace) {
  EXPECT_THAT(
      [] { restored(R"({"sources":[],"mappings":"AAAA"})", 0, 0); },
      ::testing::ThrowsMessage<Error>("app.js.map: mappings, character 4: there is no source 0"));
  EXPECT_THAT([] { restored(R"({"nodes":[]})", 0, 0); },
              ::testing::ThrowsMessage<Error>(HasSubstr("not a source map")));
}

}  // namespace
}  // namespace stackwire::testing
