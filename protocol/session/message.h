#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace stackwire::cdp {

inline constexpr std::string_view kProduct = "stackwire/" STACKWIRE_VERSION;
inline constexpr std::string_view kProtocolVersion = "1.3";

using Json = nlohmann::json;

/// Serializes JSON. Invalid UTF-8, which a process name may contain, is replaced with U+FFFD.
std::string to_text(const Json& json);

/// Whether arrays and objects nest more deeply than this, before the first syntax error. A `Json`
/// is copied and compared recursively, so ask this before parsing. Do not use the callback of
/// `Json::parse` instead: with one, it searches the whole array whenever an object in it ends.
bool nests_deeper_than(std::string_view text, int levels);

/// JSON-RPC's codes (https://www.jsonrpc.org/specification#error_object), and Chrome's -32001.
enum class ErrorCode : std::int16_t {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  server_error = -32000,
  session_not_found = -32001,
};

/// Thrown by a handler, and sent as the `error` of the reply.
class ProtocolError : public std::runtime_error {
 public:
  ProtocolError(ErrorCode error_code, const std::string& message, std::string details = {})
      : std::runtime_error(message), code(error_code), data(std::move(details)) {}

  ErrorCode code;
  std::string data;
};

/// A request's parameters. One of the wrong type throws Chrome's "Invalid parameters".
class Params {
 public:
  explicit Params(const Json& object, std::string path = "params")
      : object_(object), path_(std::move(path)) {}

  [[nodiscard]] std::optional<std::string> text(std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view key) const;
  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
  [[nodiscard]] std::optional<Params> object(std::string_view key) const;
  [[nodiscard]] std::optional<std::vector<std::string>> texts(std::string_view key) const;
  /// Returns the value, which must be one of `allowed`. The default is the first.
  [[nodiscard]] std::string choice(std::string_view key,
                                   std::initializer_list<std::string_view> allowed) const;

  /// For example `params.required(&Params::text, "handle")`.
  template <class T>
  T required(std::optional<T> (Params::*read)(std::string_view) const, std::string_view key) const {
    std::optional<T> value = (this->*read)(key);
    if (!value) refuse(key, "mandatory field missing");
    return std::move(*value);
  }

  [[noreturn]] void refuse(std::string_view key, std::string_view cause) const;

 private:
  const Json* find(std::string_view key, bool (Json::*has_type)() const noexcept,
                   std::string_view type) const;

  const Json& object_;
  std::string path_;
};

}  // namespace stackwire::cdp
