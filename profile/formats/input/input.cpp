#include "profile/formats/input/input.h"

#include "profile/formats/input/json.h"

namespace stackwire {
namespace {

constexpr std::size_t kReleaseStep = std::size_t{4} << 20;
constexpr std::string_view kSpace = " \t\r\n";

/// Whether `text` starts with `open` followed by one of the characters in `then`, ignoring white
/// space.
bool opens_with(std::string_view text, char open, std::string_view then) {
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos || text[first] != open) return false;
  const std::size_t second = text.find_first_not_of(kSpace, first + 1);
  return second == std::string_view::npos || then.find(text[second]) != std::string_view::npos;
}

}  // namespace

Input::Input(std::string name, Bytes bytes, ReadOptions options)
    : name_(std::move(name)), bytes_(std::move(bytes)), options_(std::move(options)) {}

Input::~Input() = default;

void Input::done_with(const char* position) {
  if (position < data().data() + released_) released_ = 0;  // The reader makes another pass.
  if (bytes_.release == nullptr || position < data().data() + released_ + 2 * kReleaseStep) return;
  released_ += kReleaseStep;
  release_recent_pages();
}

void Input::read_again(std::string_view part) {
  bytes_read_again_ += part.size();
  if (bytes_.release == nullptr || bytes_read_again_ < kReleaseStep) return;
  bytes_read_again_ = 0;
  release_recent_pages();
}

void Input::release_recent_pages() const {
  // Records that were held to be sorted have brought some of the earlier pages back.
  const std::size_t length = std::min(released_, 16 * kReleaseStep);
  bytes_.release(data().substr(released_ - length, length));
}

bool Input::is_json_list() const { return opens_with(data(), '[', "{]"); }

bool Input::is_json_object() const { return opens_with(data(), '{', "\"'/}"); }

void Input::report_progress(const char* position) const {
  const std::less<> before;
  if (!options_.progress || before(position, data().begin()) || before(data().end(), position))
    return;
  options_.progress(static_cast<double>(position - data().data()) /
                    static_cast<double>(data().size()));
}

void Input::list_keys() {
  keys_.emplace();
  if (!is_json_object()) return;
  const auto list = [this] {
    keys_->clear();
    json().read_inside(envelopes_, [this](json::Value object) {
      json::for_each_field(object, [this](std::string_view key, json::Value value) {
        // The first token of a list extends up to the next token, which is `]` if the list is
        // empty.
        const std::string_view token = value.raw_json_token();
        keys_->emplace(key, token.starts_with('[') && *std::to_address(token.end()) == ']');
      });
    });
  };
  list();
  for (const std::string_view envelope : {"result", "profile"}) {
    const bool has_content =
        keys_->contains("traceEvents") || keys_->contains("samples") || keys_->contains("threads");
    if (has_content || !keys_->contains(envelope)) continue;
    envelopes_.push_back(envelope);
    list();
  }
}

bool Input::has_key(std::string_view key) {
  if (!keys_) list_keys();
  return keys_->contains(key);
}

bool Input::has_empty_list(std::string_view key) {
  return has_key(key) && keys_->find(key)->second;
}

const std::vector<std::string_view>& Input::envelopes() {
  if (!keys_) list_keys();
  return envelopes_;
}

void Input::close_json() {
  json_.reset();
  if (bytes_.release != nullptr) bytes_.release(data());
}

json::Document& Input::json() {
  if (!json_) replace_json(bytes_);
  return *json_;
}

void Input::replace_json(Bytes text) { json_ = std::make_unique<json::Document>(std::move(text)); }

}  // namespace stackwire
