#pragma once

#include <optional>
#include <string_view>

/// V8 writes a cpuprofile without white space, and ends it with the arrays `samples` and
/// `timeDeltas`. They are most of a long profile, so they are found and read without simdjson.
namespace stackwire {

/// Whether the text starts and ends as V8 writes it. This looks at only a few of its bytes.
bool looks_like_v8_output(std::string_view text);

struct SampleLists {
  /// The text before the comma that precedes the key `samples`.
  std::string_view before;
  /// Each array starts at its `[`.
  std::string_view samples, deltas;
};

/// Returns `nullopt` unless the text ends with the two arrays. Their items are not checked.
std::optional<SampleLists> find_sample_lists(std::string_view text);

}  // namespace stackwire
