#include <gmock/gmock.h>

#include "server/http/exchange/guards.h"

namespace stackwire::http {
namespace {

constexpr const char* kToken = "0123456789abcdef";

unsigned status_of(const Request& request, const Access& access = {}) {
  const std::optional<Response> refusal = refusal_of(request, checked(access));
  return refusal ? refusal->status : 200;
}

TEST(Guards, TheHostMustBeLocalhostOrAnIpAddress) {
  for (const char* host : {"localhost", "LOCALHOST:9221", "127.0.0.1:1", "[::1]:80", "10.0.0.7"}) {
    EXPECT_EQ(status_of({.method = "GET", .path = "/json", .host = host}), 200) << host;
  }
  for (const char* host : {"site.test", "localhost.site.test", "127.0.0.1.site.test:80", "0x7f.1",
                           "127.0.0.1:80/x", "::1", "[127.0.0.1]", "[::1].site.test",
                           "127.0.0.1:80.site.test", "127.0.0.1x", "site.test@127.0.0.1", ""}) {
    EXPECT_EQ(status_of({.method = "GET", .path = "/json", .host = host}), 500) << host;
    EXPECT_EQ(status_of({.method = "GET", .path = "/api/targets", .host = host}), 403) << host;
  }
}

TEST(Guards, AllowHostAddsExactlyThatName) {
  const Access access{.hosts = {"Box.test:9222"}};
  EXPECT_EQ(status_of({.method = "GET", .host = "box.TEST:8000"}, access), 200);
  EXPECT_EQ(status_of({.method = "GET", .host = "other.box.test"}, access), 403);
  const char* numbered = "10.0.0.1.box.test:80";
  EXPECT_EQ(status_of({.method = "GET", .host = numbered}, {.hosts = {numbered}}), 200);
}

TEST(Guards, AnEmptyTokenIsRefused) { EXPECT_THROW(checked({.token = ""}), Error); }

TEST(Guards, OnlyKnownOriginsMayReadOrChange) {
  const Access access{.origins = {"https://Tools.test/"}};
  for (const char* method : {"GET", "POST", "DELETE"}) {
    const auto from = [&](const char* origin) {
      return status_of(
          {.method = method, .path = "/api/recordings", .host = "localhost:9222", .origin = origin},
          access);
    };
    for (const char* origin :
         {"http://localhost:9222", "devtools://devtools", "https://tools.test"}) {
      EXPECT_EQ(from(origin), 200) << origin;
    }
    for (const char* origin : {"http://localhost:9223", "null", "http://tools.test", ""}) {
      EXPECT_EQ(from(origin), 403) << origin;
    }
  }
}

TEST(Guards, AnotherSiteMayLinkToThePageAndToNothingElse) {
  for (const char* site : {"cross-site", "same-site"}) {
    EXPECT_EQ(status_of({.method = "GET", .fetch_site = site}), 200);
    EXPECT_EQ(status_of({.method = "GET", .path = "/debug/pprof/profile", .fetch_site = site}),
              403);
  }
  EXPECT_EQ(status_of({.method = "GET", .path = "/api/targets", .fetch_site = "none"}), 200);
}

TEST(Guards, OnlyAListedOriginGetsCorsHeaders) {
  const Access access{.origins = {"https://tools.test"}};
  Response listed;
  share_with_origin(listed, {.origin = "https://tools.test"}, access);
  EXPECT_THAT(listed.headers, ::testing::Contains(::testing::Pair("Access-Control-Allow-Origin",
                                                                  "https://tools.test")));
  Response other;
  share_with_origin(other, {.origin = "https://site.test"}, access);
  EXPECT_TRUE(other.headers.empty());
}

TEST(Guards, TheTokenMustMatchWhole) {
  const std::string token = kToken;
  EXPECT_EQ(status_of({.method = "GET", .token = token}, {token}), 200);
  EXPECT_EQ(status_of({.method = "GET"}, {token}), 401);
  for (const std::string& wrong : {token.substr(1), token.substr(0, 8), token + token}) {
    EXPECT_EQ(status_of({.method = "GET", .token = wrong}, {token}), 401) << wrong;
  }
}

TEST(Guards, InvalidTokensHostsAndOriginsAreRefused) {
  EXPECT_THROW(checked({"short"}), Error);
  EXPECT_THROW(checked({"0123456789/abcdef"}), Error);
  EXPECT_THROW(checked({.hosts = {"http://box.test"}}), Error);
  EXPECT_THROW(checked({.origins = {"*"}}), Error);
  EXPECT_THROW(checked({.origins = {"https://tools.test/app"}}), Error);
}

TEST(RequestLine, GivesTokenPathAndQueryEvenIfTheyAreNotEscaped) {
  const Request request =
      parse_request("GET", "/token/t/api/x/?a=^f|g[0]{é}&b=100%&c=1+%2B%201%C3%a9&a=2&d&e=%zz%4");
  EXPECT_EQ(request.token, "t");
  EXPECT_EQ(request.path, "/api/x");
  const decltype(request.query) expected = {{"a", "^f|g[0]{é}"}, {"a", "2"}, {"b", "100%"},
                                            {"c", "1 + 1é"},     {"d", ""},  {"e", "%zz%4"}};
  EXPECT_EQ(request.query, expected);
  EXPECT_EQ(parse_request("GET", "/token/T").path, "");
}

}  // namespace
}  // namespace stackwire::http
