#include "server/http/routes.h"

#include <gmock/gmock.h>

#include <list>
#include <nlohmann/json.hpp>

#include "tests/support/profiles.h"

namespace stackwire::http {
namespace {

using ::testing::HasSubstr;

class RoutesTest : public ::testing::Test {
 protected:
  /// The handler's first step. It may refer to the request, which is therefore kept.
  Reply reply(const std::string& method, const std::string& target, const std::string& body = "") {
    Request& request = requests.emplace_back(parse_request(method, target));
    request.host = "localhost:9221";
    request.body = body;
    return routes.answer(request);
  }

  /// Takes all steps, without the pause of a timed recording.
  Response ask(const std::string& method, const std::string& target, const std::string& body = "") {
    try {
      Reply step = reply(method, target, body);
      while (std::holds_alternative<Postponed>(step)) {
        const Postponed postponed = std::get<Postponed>(std::move(step));
        postponed.sources.block();
        step = postponed.resume(false);
      }
      return std::get<Response>(std::move(step));
    } catch (const Error& error) {
      return error_response(requests.back(), error);
    }
  }

  nlohmann::json json(const std::string& method, const std::string& target,
                      const std::string& body = "") {
    return nlohmann::json::parse(ask(method, target, body).body);
  }

  std::string upload(const std::string& folded) {
    return json("POST", "/api/recordings", folded).at("id");
  }

  std::string names(const std::string& target) {
    std::string all;
    const nlohmann::json view = json("GET", target);
    for (const auto& row : view.at("functions")) all += row.at("name").get<std::string>();
    return all;
  }

  std::list<Request> requests;
  Service service{.targets = {file_target("a.json", testing::profile_of({{0, "a"}, {1000, "b"}}))}};
  Routes routes{service, {.access = {"0123456789abcdef"}}, "127.0.0.1:9222"};
};

TEST_F(RoutesTest, AdvertisedUrlsFollowTheHostAndCarryTheToken) {
  const std::string address = "localhost:9221/token/0123456789abcdef/devtools/";
  const std::string page = address + "page/" + service.targets.front().id;
  EXPECT_EQ(json("GET", "/json/list")[0]["webSocketDebuggerUrl"], "ws://" + page);
  EXPECT_THAT(json("GET", "/json/version/")["webSocketDebuggerUrl"], HasSubstr(address));
  EXPECT_THAT(json("GET", "/api/targets")["targets"][0]["devtools_url"], HasSubstr("ws=" + page));
}

TEST_F(RoutesTest, AnUpgradeNeedsTheTokenAndAKnownTarget) {
  const auto upgrade = [&](const std::string& target) {
    Request request = parse_request("GET", target);
    request.upgrade = true;
    const auto outcome = routes.admit(request);
    return std::holds_alternative<Upgrade>(outcome) ? 101 : std::get<Response>(outcome).status;
  };
  const std::string page = "/devtools/page/" + service.targets.front().id;
  EXPECT_EQ(upgrade("/token/0123456789abcdef" + page), 101);
  EXPECT_EQ(upgrade(page), 401);
  EXPECT_EQ(upgrade("/token/0123456789abcdef/devtools/page/1"), 500);
  EXPECT_EQ(upgrade("/token/0123456789abcdef/devtools/browser/1"), 404);
}

TEST_F(RoutesTest, ErrorsAreJsonWithTheirCause) {
  const std::string kept = "/api/recordings/" + upload("a;b 1\n");
  const std::vector<std::tuple<std::string, std::string, unsigned, std::string>> cases = {
      {"GET", "/api/nothing", 404, "/api/nothing"},
      {"GET", "/api/targets/default/start", 405, "POST"},
      {"POST", "/api/targets/7/start", 404, "no target '7'"},
      {"POST", "/api/targets/default/start?rate=0", 400, "from 1 to 10000"},
      {"POST", "/api/targets/default/stop", 409, "not being recorded"},
      {"POST", "/api/targets/default/record", 400, "seconds=5"},
      {"POST", "/api/targets/default/record?seconds=nan", 400, "seconds is 'nan'"},
      {"POST", "/api/targets/default/record?seconds=3601", 400, "3600"},
      {"POST", "/api/targets/default/record?seconds=1&format=png", 400, "perfetto"},
      {"POST", "/api/recordings?name=x.json", 422, "x.json: it is empty"},
      {"DELETE", "/api/recordings/7", 404, "no recording '7'"},
      {"GET", kept + "/diff", 400, "before=ID"},
      {"GET", kept + "/flame?zoom=99", 404, "99"},
      {"GET", kept + "/report?sort=size", 400, "name, self, total"},
  };
  for (const auto& [method, target, status, cause] : cases) {
    EXPECT_EQ(ask(method, target).status, status) << target;
    EXPECT_THAT(json(method, target)["error"], HasSubstr(cause)) << target;
  }
}

TEST_F(RoutesTest, ATargetHasOneRecordingAtATime) {
  EXPECT_EQ(json("POST", "/api/targets/default/start?rate=250")["recording"]["rate"], 250);
  EXPECT_EQ(ask("POST", "/api/targets/default/start").status, 409);
  EXPECT_EQ(json("POST", "/api/targets/default/stop")["samples"], 2);
  EXPECT_TRUE(json("GET", "/api/targets")["targets"][0]["recording"].is_null());
}

TEST_F(RoutesTest, TimedRecordingsAreLimited) {
  std::vector<Reply> waiting;
  while (waiting.size() < 16) waiting.push_back(reply("GET", "/debug/pprof/profile"));
  EXPECT_EQ(ask("GET", "/debug/pprof/profile").status, 429);
  waiting.pop_back();
  EXPECT_EQ(ask("GET", "/debug/pprof/profile").status, 200);
  EXPECT_TRUE(json("GET", "/api/recordings")["recordings"].empty());
}

TEST_F(RoutesTest, TablesAreSortedAndSearchedBeforeTheyAreCut) {
  const std::string before = upload("c;a 3\nc;b 9\n");
  const std::string kept = "/api/recordings/" + upload("c;a 5\nc;b 2\nc 1\n");
  EXPECT_EQ(names(kept + "/report"), "abc");
  EXPECT_EQ(names(kept + "/report?sort=total&top=2"), "ca");
  EXPECT_EQ(names(kept + "/report?sort=name&reverse=1"), "cba");
  EXPECT_EQ(names(kept + "/report?search=B&top=1"), "b");
  EXPECT_EQ(names(kept + "/diff?sort=self_change&before=" + before), "bac");
}

TEST_F(RoutesTest, APatternOfDigitsCanBeFocused) {
  const std::string kept = "/api/recordings/" + upload("main;sha256 3\nmain;md5 9\n");
  EXPECT_EQ(names(kept + "/report?focus=256"), "sha256main");
  const nlohmann::json flame = json("GET", kept + "/flame?focus=256");
  EXPECT_EQ(flame.at("focus"), 0);
  EXPECT_EQ(flame.at("bars").size(), 3);
  EXPECT_EQ(flame.at("bars").back().at("name"), "sha256");
}

TEST_F(RoutesTest, DiagnosticsAreWordedByTheFrontEnd) {
  service.wording = [](const Diagnostic& diagnostic) { return "about " + diagnostic.code; };
  const std::string kept = "/api/recordings/" + upload("a;b 1\n");
  const auto expected =
      R"([{"code":"only_counts","severity":"warning","text":"about only_counts"}])"_json;
  for (const nlohmann::json& answer : {json("GET", kept), json("GET", kept + "/report"),
                                       json("GET", "/api/recordings")["recordings"][0]}) {
    EXPECT_EQ(answer.at("diagnostics"), expected);
    EXPECT_EQ(answer.at("warnings"), nlohmann::json::array({"about only_counts"}));
  }
  EXPECT_EQ(json("GET", kept + "/report?focus=z")["warnings"][0], "about no_function_matches");
}

TEST_F(RoutesTest, AThreadsNameMeansTheSameOnBothSidesOfAComparison) {
  const std::string before = upload("[worker-1 tid=1];old 5\n[worker-2 tid=2];old 5\n");
  const std::string after = upload("[worker tid=1];new 5\n");
  EXPECT_EQ(names("/api/recordings/" + after + "/diff?thread=worker&before=" + before), "new");
}

TEST_F(RoutesTest, AnUploadStartsNoDownload) {
  service.find_source = [](const std::string&, const std::string& build_id) {
    return SourceText{build_id.empty() ? "local" : "downloaded"};
  };
  ProfileBuilder builder;
  const FunctionId function = builder.function({.name = "f", .url = "file:///a.c"});
  const MappingId mapping = builder.mapping({.path = "/app", .build_id = "abcd", .end = 4096});
  builder.stack({}, builder.location({.function = function, .mapping = mapping}));
  const auto profile = std::make_shared<const Profile>(std::move(builder).finish());
  const auto source_with = [&](const char* origin) {
    const std::string id = routes.archive().add(profile, "app", origin).id;
    return ask("GET", "/api/recordings/" + id + "/source?url=file:///a.c").body;
  };
  EXPECT_THAT(source_with("upload"), HasSubstr("local"));
  EXPECT_THAT(source_with("http"), HasSubstr("downloaded"));
}

}  // namespace
}  // namespace stackwire::http
