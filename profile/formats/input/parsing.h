#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "profile/base/scanning.h"
#include "profile/formats/input/options.h"
#include "profile/model/builder.h"

namespace stackwire {

/// Removes a final ":123" from `text`, and returns the number.
std::optional<std::int32_t> take_position(std::string_view& text);

/// Converts a 1-based line or column to the model's 0-based one. Anything below 1 is unknown.
inline std::int32_t zero_based(std::int32_t position) {
  return position > 0 ? position - 1 : kUnknownPosition;
}

/// Returns `count` times `unit`, or `nullopt` if that is NaN or beyond `kMaxTime`.
std::optional<Duration> scaled(double count, Duration unit);

/// Returns a name such as "libc.so.6+0x86193" for code that has no symbol.
std::string address_name(std::string_view library, std::uint64_t offset);

/// Adds the thread of a single-threaded input. `known`, from the caller, overrides what was `found`
/// in the input.
ThreadIndex identified_thread(ProfileBuilder& builder, const ThreadIdentity& known,
                              const ThreadIdentity& found, Pacing pacing);

/// Adds the sample with this stack. A sample without a stack is counted as lost, and its time is
/// idle, so that the sample before does not stretch over it.
void add_or_lose(ProfileBuilder& builder, ThreadIndex thread, Sample sample,
                 std::optional<StackId> stack);

/// Warns if `version` is later than `known`, the latest version of the format that is supported.
void check_version(ProfileBuilder& builder, std::string_view format, std::int64_t version,
                   std::int64_t known);

}  // namespace stackwire
