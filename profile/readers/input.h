#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "profile/model/bytes.h"

namespace stackwire {

namespace json {
class Document;
}

/// One decoded file, as the readers see it.
class Input {
 public:
  Input(std::string name, Bytes bytes);
  ~Input();

  /// The path, or whatever else the user knows this input by.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view data() const { return bytes_.data; }

  /// Whether it starts like a JSON array of objects.
  [[nodiscard]] bool is_json_list() const;
  /// Whether it is a JSON object with this key. Throws `Error` if it only starts like one.
  bool has_key(std::string_view key);
  json::Document& json();

 private:
  std::string name_;
  Bytes bytes_;
  std::unique_ptr<json::Document> json_;
  std::optional<std::set<std::string, std::less<>>> keys_;
};

}  // namespace stackwire
