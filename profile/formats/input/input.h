#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profile/base/budget.h"
#include "profile/base/bytes.h"
#include "profile/formats/input/options.h"

namespace stackwire {

namespace json {
class Document;
}

/// One decoded file, as the readers see it.
class Input {
 public:
  Input(std::string name, Bytes bytes, ReadOptions options = {});
  ~Input();

  /// The path, or whatever else the user knows this input by.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view data() const { return bytes_.data; }
  [[nodiscard]] const ReadOptions& options() const { return options_; }

  /// Reports the reader's progress through `data()`. It is cheap enough to call for every record.
  void reached(const char* position) {
    budget::spend();
    if (++records_ % kRecordsPerReport == 0) report_progress(position);
  }

  /// Releases the pages well before `position`, so that a large file does not stay in memory. They
  /// can still be read. It is cheap enough to call for every record.
  void done_with(const char* position);
  /// Reports that released pages were read again, as happens with records that were held for
  /// sorting, so that they are released again.
  void read_again(std::string_view part);

  /// Whether the input starts like a JSON array of objects.
  [[nodiscard]] bool is_json_list() const;
  [[nodiscard]] bool is_json_object() const;
  /// Whether the input is a JSON object with this key. Throws `Error` if it starts like an object
  /// but is invalid JSON.
  bool has_key(std::string_view key);
  /// Whether the value of this key is `[]`.
  bool has_empty_list(std::string_view key);
  /// The keys under which a reply or a saved recording holds its profile, outermost first.
  /// `has_key` and `json::read` look inside them.
  const std::vector<std::string_view>& envelopes();
  json::Document& json();
  /// Makes `json()` parse this text instead of `data()`.
  void replace_json(Bytes text);
  /// Frees the JSON parser's index, which can be larger than the text. Call it after the last pass.
  void close_json();

 private:
  static constexpr std::size_t kRecordsPerReport = 1 << 14;

  void list_keys();
  void release_recent_pages() const;
  void report_progress(const char* position) const;

  std::string name_;
  Bytes bytes_;
  ReadOptions options_;
  std::size_t records_ = 0;
  std::size_t released_ = 0;
  std::size_t bytes_read_again_ = 0;
  std::vector<std::string_view> envelopes_;
  std::unique_ptr<json::Document> json_;
  /// The top-level keys, and whether each one's value is an empty list.
  std::optional<std::map<std::string, bool, std::less<>>> keys_;
};

}  // namespace stackwire
