#include "protocol/session/message.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/base/json_visitor.h"

namespace stackwire::cdp {
namespace {

template <class T>
std::optional<T> value_of(const Json* json) {
  return json == nullptr ? std::nullopt : std::optional(json->get<T>());
}

class NestingCounter : public JsonVisitor<Json> {
 public:
  explicit NestingCounter(int levels) : levels_left_(levels) {}

  bool open() override { return --levels_left_ >= 0; }
  bool close() override { return ++levels_left_ > 0; }
  [[nodiscard]] bool is_too_deep() const { return levels_left_ < 0; }

 private:
  int levels_left_;
};

}  // namespace

bool nests_deeper_than(std::string_view text, int levels) {
  NestingCounter counter(levels);
  Json::sax_parse(text, &counter);
  return counter.is_too_deep();
}

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void Params::refuse(std::string_view key, std::string_view cause) const {
  throw ProtocolError(ErrorCode::invalid_params, "Invalid parameters",
                      fmt::format("Failed to deserialize {}.{} - {}", path_, key, cause));
}

const Json* Params::find(std::string_view key, bool (Json::*has_type)() const noexcept,
                         std::string_view type) const {
  const auto found = object_.find(key);
  if (found == object_.end()) return nullptr;
  if (!((*found).*has_type)()) refuse(key, fmt::format("{} value expected", type));
  return &*found;
}

std::optional<std::string> Params::text(std::string_view key) const {
  return value_of<std::string>(find(key, &Json::is_string, "string"));
}

std::optional<std::int64_t> Params::integer(std::string_view key) const {
  return value_of<std::int64_t>(find(key, &Json::is_number_integer, "integer"));
}

std::optional<double> Params::number(std::string_view key) const {
  return value_of<double>(find(key, &Json::is_number, "double"));
}

std::optional<bool> Params::flag(std::string_view key) const {
  return value_of<bool>(find(key, &Json::is_boolean, "bool"));
}

std::optional<Params> Params::object(std::string_view key) const {
  const Json* found = find(key, &Json::is_object, "object");
  if (found == nullptr) return std::nullopt;
  return Params(*found, fmt::format("{}.{}", path_, key));
}

std::optional<std::vector<std::string>> Params::texts(std::string_view key) const {
  const Json* found = find(key, &Json::is_array, "array");
  if (found != nullptr && !std::ranges::all_of(*found, &Json::is_string)) {
    refuse(key, "string value expected");
  }
  return value_of<std::vector<std::string>>(found);
}

std::string Params::choice(std::string_view key,
                           std::initializer_list<std::string_view> allowed) const {
  std::string chosen = text(key).value_or(std::string(*allowed.begin()));
  if (std::ranges::count(allowed, chosen) == 0) {
    refuse(key, fmt::format("{} expected", fmt::join(allowed, " or ")));
  }
  return chosen;
}

}  // namespace stackwire::cdp
