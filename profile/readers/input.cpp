#include "profile/readers/input.h"

#include "profile/readers/json.h"

namespace stackwire {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

/// Whether the first character is `open`, and the next is one of `then`, white space aside.
bool opens_with(std::string_view text, char open, std::string_view then) {
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos || text[first] != open) return false;
  const std::size_t second = text.find_first_not_of(kSpace, first + 1);
  return second == std::string_view::npos || then.find(text[second]) != std::string_view::npos;
}

}  // namespace

Input::Input(std::string name, Bytes bytes) : name_(std::move(name)), bytes_(std::move(bytes)) {}

Input::~Input() = default;

bool Input::is_json_list() const { return opens_with(data(), '[', "{]"); }

bool Input::has_key(std::string_view key) {
  if (!keys_) {
    keys_.emplace();
    if (!opens_with(data(), '{', "\"'/}")) return false;
    json().read([this](json::Value root) {
      json::for_each_field(root,
                           [this](std::string_view name, json::Value) { keys_->emplace(name); });
    });
  }
  return keys_->contains(key);
}

json::Document& Input::json() {
  if (json_) return *json_;
  // The Trace Event format lets a list end after any event, so that a crash leaves a valid file.
  const std::string_view body = data().substr(0, data().find_last_not_of(" \t\r\n,") + 1);
  const bool unclosed = is_json_list() && body.ends_with('}');
  json_ =
      std::make_unique<json::Document>(unclosed ? Bytes::from(std::string(body) + ']') : bytes_);
  return *json_;
}

}  // namespace stackwire
