#pragma once

#include <optional>
#include <string>

namespace stackwire::http {

/// What the guards and routes need of a request. They see nothing of Beast.
struct Request {
  std::string method;
  /// Without the query, and without a slash at its end.
  std::string path;
  std::optional<std::string> host;
  std::optional<std::string> origin;
  bool upgrade = false;
};

struct Response {
  unsigned status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=UTF-8";
};

}  // namespace stackwire::http
