#include <fmt/core.h>

#include <algorithm>

#include "profile/base/json_visitor.h"
#include "profile/formats/input/json.h"

namespace stackwire::json {
namespace {

class SyntaxErrorListener : public JsonVisitor<nlohmann::json> {
 public:
  // This parser is slow, so each value spends the reader's budget.
  bool scalar() override {
    budget::spend();
    return true;
  }
  bool open() override { return scalar(); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    bytes_read = position;
    // "[json.exception...] parse error at ...: ... - CAUSE; last read: '...'"
    std::string_view text = error.what();
    text = text.substr(0, text.find("; last read"));
    const std::size_t dash = text.find(" - ");
    cause =
        text.substr(dash == std::string_view::npos ? text.find(']') + 2 : dash + 3).substr(0, 200);
    return false;
  }

  std::size_t bytes_read = 0;
  std::string cause;
};

}  // namespace

std::optional<std::string> find_syntax_error(std::string_view text) {
  SyntaxErrorListener listener;
  if (nlohmann::json::sax_parse(text, &listener)) return std::nullopt;
  if (listener.bytes_read > text.size()) listener.cause = "the JSON is cut short";
  const std::string_view before = text.substr(0, listener.bytes_read - 1);
  return fmt::format("byte {} (line {}): {}", before.size(), std::ranges::count(before, '\n') + 1,
                     listener.cause);
}

}  // namespace stackwire::json
