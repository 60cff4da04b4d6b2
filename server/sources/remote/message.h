#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "profile/base/bytes.h"

namespace stackwire::remote {

using Json = nlohmann::json;

inline constexpr std::size_t kMaxControlBytes = std::size_t{16} << 20;

/// A reply or an event of JSON-RPC or CDP. It stays text, because most of it may be a profile.
struct RpcMessage {
  /// Throws `Error` if the content is not a JSON object.
  explicit RpcMessage(std::string content);

  /// The `result` or `params` as a tree, for a message that is not a profile.
  [[nodiscard]] Json body() const;
  /// One string of `params`, read without a tree.
  [[nodiscard]] std::string parameter(std::string_view name) const;
  /// Throws `Error` if this is an error.
  void expect_success(std::string_view request) const;

  Bytes text;
  std::optional<std::int64_t> id;
  std::string method;
  std::optional<std::string> error;
};

/// Parses a control message, which is any message without a profile. Throws `Error` if it is too
/// large or is not JSON.
Json parse_control(std::string_view text);

}  // namespace stackwire::remote
