#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "profile/base/error.h"
#include "profile/base/output_generator.h"
#include "profile/base/time.h"
#include "protocol/recording/deferred_work.h"

namespace stackwire::http {

/// Who is at the other end of a connection.
struct Caller {
  /// Whether it is the server's own user, root, or the user who started the server with sudo.
  bool is_operator = true;
  /// For messages, such as "nobody (uid 65534)".
  std::string name;
};

/// The parts of a request that the guards and routes need, independent of Beast.
struct Request {
  std::string method;
  /// The path without the token, the query or a trailing slash.
  std::string path;
  std::multimap<std::string, std::string, std::less<>> query;
  std::optional<std::string> host;
  std::optional<std::string> origin;
  /// Sec-Fetch-Site, with which a browser says whose page is asking:
  /// https://www.w3.org/TR/fetch-metadata/#sec-fetch-site-header
  std::optional<std::string> fetch_site;
  /// The token from a path that starts with /token/TOKEN, or else from the Authorization header.
  std::optional<std::string> token;
  bool upgrade = false;
  std::string body;
  Caller caller;

  [[nodiscard]] bool only_reads() const { return method == "GET" || method == "HEAD"; }
  /// Whether the path is `folder` or lies below it.
  [[nodiscard]] bool is_under(std::string_view folder) const;
};

/// DevTools drops a `ws=` address that has a query, so a token travels in the path.
inline constexpr std::string_view kTokenPrefix = "/token/";

/// A request with the path, the query and the token of a request line.
Request parse_request(std::string method, std::string_view target);

struct Response {
  unsigned status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=UTF-8";
  std::vector<std::pair<std::string, std::string>> headers;
  /// If set, this generates the body in chunks, each after the previous one is sent.
  std::optional<OutputGenerator> stream;
};

struct Postponed;
using Reply = std::variant<Response, Postponed>;

/// The rest of a handler that has to wait or to process a profile. No worker is occupied while it
/// waits.
struct Postponed {
  /// The server waits first for `sources`, and then for the pause.
  SourceWait sources;
  Duration pause{};
  /// The effort of `resume` and of generating the response's stream. It is called after the waits.
  std::function<Effort()> effort = [] { return Effort::quick; };
  /// `cut_short` says that the pause ended early, because the client left or the server stops.
  std::function<Reply(bool cut_short)> resume;
};

/// What a handler throws to answer with this status. Any other exception is status 500.
struct Failure : Error {
  Failure(unsigned code, const std::string& message) : Error(message), status(code) {}
  unsigned status;
};

/// The size limit for a path's request body, and the error message for a larger one.
struct BodyLimit {
  std::uint64_t bytes = 0;
  std::string refusal;
};
BodyLimit body_limit(std::uint64_t bytes);

Response json_response(std::string body, unsigned status = 200);
/// An error response: JSON for paths under /api, and otherwise plain text.
Response error_response(const Request& request, unsigned status, std::string_view message);
Response error_response(const Request& request, const std::exception& error);

}  // namespace stackwire::http
