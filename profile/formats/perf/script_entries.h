#pragma once

#include <optional>
#include <string_view>

#include "profile/formats/perf/script_lines.h"

namespace stackwire::perf {

/// A sample or another record in the text of `perf script`.
struct ScriptEntry {
  ScriptHeader header;
  /// The lines that follow the header: its call chain, and perhaps source lines or registers.
  std::string_view body;
  /// Whether the text ends inside this entry, with no empty line after it.
  bool is_open = false;

  [[nodiscard]] bool is_sample() const {
    return !header.rest.starts_with("PERF_RECORD_") && !deferred_cookie();
  }
  /// Set if the body is the user part of the chains that end in this cookie.
  [[nodiscard]] std::optional<std::uint64_t> deferred_cookie() const;
};

/// One pass over the entries of a text. Its first entry shows which fields perf was asked for.
class ScriptEntries {
 public:
  explicit ScriptEntries(std::string_view text);

  /// Whether the text starts like the output of `perf script`.
  [[nodiscard]] bool is_recognised() const { return layout_ != Layout::unknown; }
  /// The comments before the first entry, in which `--header` describes the recording.
  [[nodiscard]] std::string_view preamble() const { return preamble_; }

  std::optional<ScriptEntry> next();
  [[nodiscard]] const char* position() const { return rest_.data(); }

  /// The number of unrecognised lines so far, and where the first of them starts.
  [[nodiscard]] std::size_t unrecognised_lines() const { return unrecognised_lines_; }
  [[nodiscard]] const char* first_unrecognised_line() const { return first_unrecognised_line_; }

 private:
  enum class Layout : std::uint8_t { unknown, timed, untimed_chains, untimed_lines };

  static Layout layout_of(std::string_view text);
  [[nodiscard]] std::optional<ScriptHeader> header_of(std::string_view line) const;
  [[nodiscard]] bool continues_entry(std::string_view line) const;

  std::string_view rest_;
  std::string_view preamble_;
  Layout layout_ = Layout::unknown;
  std::size_t unrecognised_lines_ = 0;
  const char* first_unrecognised_line_ = nullptr;
};

}  // namespace stackwire::perf
