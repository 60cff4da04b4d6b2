#pragma once

#include <optional>
#include <string_view>

#include "profile/model/builder.h"

/// The words in which a wait is described, whichever source or file it came from.
namespace stackwire {

/// The names are public: they are the `cause` in a JSON report.
enum class WaitCause : std::uint8_t {
  lock,
  condition,
  join,
  sleep,
  pipe,
  socket,
  file,
  poll,
  child,
  page_fault,
  preempted,
  other,
};

std::string_view to_string(WaitCause cause);
std::optional<WaitCause> parse_wait_cause(std::string_view name);

/// The keys of a wait's labels.
inline constexpr std::string_view kCauseKey = "cause";
inline constexpr std::string_view kObjectKey = "object";

/// How the object begins when a thread waits for nothing but new connections.
inline constexpr std::string_view kListeningPrefix = "listening on ";

/// The one frame of the waits that ended before their stack could be read.
inline constexpr FunctionView kShortWaitsFunction{.kind = FunctionKind::label,
                                                  .name = "(short waits)"};
inline constexpr FunctionView kPreemptedFunction{.kind = FunctionKind::label,
                                                 .name = "(preempted)"};

/// `object` may be empty.
LabelSetId wait_labels(ProfileBuilder& builder, WaitCause cause, std::string_view object = {});

/// What the innermost frames of a waiting stack say, if they are well-known functions of a C
/// library, a runtime or the kernel.
std::optional<WaitCause> cause_in_frames(const ProfileData& profile, StackId stack);

}  // namespace stackwire
