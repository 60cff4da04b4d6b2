#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "profile/base/scanning.h"
#include "profile/formats/input/options.h"
#include "profile/model/builder.h"

namespace stackwire {

/// Removes a final ":123", and gives its number.
std::optional<std::int32_t> take_position(std::string_view& text);

/// A 1-based line or column as the model counts it. Anything below 1 is unknown.
inline std::int32_t zero_based(std::int32_t position) {
  return position > 0 ? position - 1 : kUnknownPosition;
}

/// `count` times `unit`. Nothing if that is no number, or beyond `kMaxTime`.
std::optional<Duration> scaled(double count, Duration unit);

/// "libc.so.6+0x86193", for code that has no symbol.
std::string address_name(std::string_view library, std::uint64_t offset);

/// The one thread of an input. `known`, from the caller, goes before what was `found` in it.
ThreadIndex identified_thread(ProfileBuilder& builder, const ThreadIdentity& known,
                              const ThreadIdentity& found, Pacing pacing);

/// Adds the sample with this stack. Without one it is counted as lost, and its time is idle, so
/// that the sample before does not stretch over it.
void add_or_lose(ProfileBuilder& builder, ThreadIndex thread, Sample sample,
                 std::optional<StackId> stack);

/// Warns that a format's version is later than `known`, if it is.
void check_version(ProfileBuilder& builder, std::string_view format, std::int64_t version,
                   std::int64_t known);

}  // namespace stackwire
