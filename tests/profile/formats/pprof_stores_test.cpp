// What profile stores demand of a scraped profile: Parca in ValidatePprofProfile, and Pyroscope in
// ValidateProfile.

#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>
#include <protozero/pbf_reader.hpp>

#include "profile/base/encoding.h"
#include "profile/formats/pprof/message.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

struct ScrapedProfile {
  std::vector<std::string> strings;
  std::map<pprof::Field, std::vector<pprof::Message>> tables;
};

ScrapedProfile parse_scraped(std::string_view bytes) {
  ScrapedProfile scraped;
  for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
    if (const pprof::Field field = reader.tag(); field == pprof::profile::kString) {
      scraped.strings.push_back(reader.get_string());
    } else if (field <= pprof::profile::kFunction) {
      const protozero::data_view message = reader.get_view();
      scraped.tables[field].emplace_back(std::string_view(message.data(), message.size()));
    } else {
      reader.skip();
    }
  }
  return scraped;
}

void expect_stores_to_accept(const Profile& recorded) {
  using namespace pprof;
  using ::testing::AllOf, ::testing::Each, ::testing::Ge, ::testing::Le;
  const Bytes bytes = decode(Bytes::from(written(recorded, "pprof")));
  auto [strings, tables] = parse_scraped(bytes.data);
  EXPECT_EQ(strings.at(0), "");
  for (const std::string& text : strings)
    EXPECT_NO_THROW(std::ignore = nlohmann::json(text).dump()) << "not UTF-8";
  for (const Field table : {profile::kMapping, profile::kLocation, profile::kFunction}) {
    for (std::size_t i = 0; i < tables[table].size(); ++i)
      EXPECT_EQ(tables[table][i][function::kId], i + 1);
  }
  for (const Message& type : tables[profile::kSampleType])
    EXPECT_EQ(strings.at(type[value_type::kType]).find('-'), std::string::npos);
  for (const Message& each : tables[profile::kFunction])
    EXPECT_LT(std::max(each[function::kName], each[function::kFile]), strings.size());
  for (const Message& each : tables[profile::kLocation]) {
    EXPECT_LE(each[location::kMapping], tables[profile::kMapping].size());
    for (const Message& frame : each.messages(location::kLine))
      EXPECT_THAT(frame[line::kFunction], AllOf(Ge(1U), Le(tables[profile::kFunction].size())));
  }
  ASSERT_FALSE(tables[profile::kSample].empty());
  for (const Message& each : tables[profile::kSample]) {
    EXPECT_EQ(each.numbers(sample::kValue).size(), tables[profile::kSampleType].size());
    EXPECT_THAT(each.numbers(sample::kLocation),
                Each(AllOf(Ge(1U), Le(tables[profile::kLocation].size()))));
    std::vector<std::string> keys;
    for (const Message& attached : each.messages(sample::kLabel))
      keys.push_back(strings.at(attached[label::kKey]));
    EXPECT_THAT(keys, ::testing::IsSupersetOf({"pid", "tid"}));
    EXPECT_THAT(keys, ::testing::Not(::testing::Contains("")));
  }
}

TEST(PprofStores, AcceptARecordingWithWaitsAndOneWithTags) {
  expect_stores_to_accept(read_fixture("release-0.1.0/waits-trace.json.gz"));
  expect_stores_to_accept(read_fixture("release-0.1.0/tags-trace.json.gz"));
}

TEST(PprofStores, AcceptAThreadWhoseNameIsCutInsideALetter) {
  Profile profile = read_fixture("release-0.1.0/tags-trace.json.gz");
  for (Thread& thread : profile.threads) thread.name = "arbeiter-f\xC3";
  expect_stores_to_accept(profile);
}

}  // namespace
}  // namespace stackwire::testing
