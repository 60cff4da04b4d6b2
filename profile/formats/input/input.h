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

  /// Tells how far into `data()` the reader is. Cheap enough to call for every record.
  void reached(const char* position) {
    budget::spend();
    if (++records_ % kRecordsPerReport == 0) report_progress(position);
  }

  /// Tells that what lies well before `position` will seldom be read again, so that a large file
  /// does not stay in memory. Cheap enough to call for every record.
  void done_with(const char* position);
  /// Tells that a part which the reader had passed was read after all, as sorted records are.
  void read_again(std::string_view part);

  /// Whether it starts like a JSON array of objects.
  [[nodiscard]] bool is_json_list() const;
  [[nodiscard]] bool is_json_object() const;
  /// Whether it is a JSON object with this key. Throws `Error` if it only starts like one.
  bool has_key(std::string_view key);
  /// Whether the value of this key is `[]`.
  bool has_empty_list(std::string_view key);
  /// The keys under which a reply or a saved recording holds its profile, outermost first.
  /// `has_key` and `json::read` look inside them.
  const std::vector<std::string_view>& envelopes();
  json::Document& json();
  /// From now on, `json()` is this text in place of `data()`.
  void replace_json(Bytes text);
  /// Frees the index of the JSON, which can be larger than the text, for a reader that has all.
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
  /// Each key, and whether its value is an empty list.
  std::optional<std::map<std::string, bool, std::less<>>> keys_;
};

}  // namespace stackwire
