#pragma once

#include <optional>
#include <string_view>

#include "profile/model/builder.h"

/// The terms that describe a wait, whichever source or file it came from.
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
  ready,  ///< A task could run, and its event loop or scheduler was busy with others.
  other,
};

std::string_view to_string(WaitCause cause);
std::optional<WaitCause> parse_wait_cause(std::string_view name);

/// Which side of a TCP connection sent data last.
enum class PeerState : std::uint8_t {
  unknown,
  unanswered,  ///< The program has sent something, and nothing has come since.
  quiet,       ///< The peer sent data last, or nothing was ever sent.
};

/// The keys of a wait's labels.
inline constexpr std::string_view kCauseKey = "cause";
inline constexpr std::string_view kObjectKey = "object";
inline constexpr std::string_view kPeerKey = "peer";
/// For a suspended task: the task that holds the lock, and the function in which it does.
inline constexpr std::string_view kHolderKey = "holder";
inline constexpr std::string_view kHolderFunctionKey = "holder_function";

PeerState peer_state_of(const ProfileData& profile, LabelSetId labels);

/// The prefix of a wait's object when the thread waits only for new connections.
inline constexpr std::string_view kListeningPrefix = "listening on ";
/// The prefix of a wait's object when a server waits for the next request on a connection.
inline constexpr std::string_view kClientPrefix = "client of ";
/// The prefix of a wait's object when it is unknown which of several descriptors ended a poll.
inline constexpr std::string_view kSeveralPrefix = "one of ";

/// The only frame of short waits whose stacks were not read, when no similar wait was read either.
inline constexpr FunctionView kShortWaitsFunction{.kind = FunctionKind::label,
                                                  .name = "(short waits)"};
inline constexpr FunctionView kPreemptedFunction{.kind = FunctionKind::label,
                                                 .name = "(preempted)"};

/// The label set that describes a wait. `object` may be empty.
LabelSetId wait_labels(ProfileBuilder& builder, WaitCause cause, std::string_view object = {},
                       PeerState peer = PeerState::unknown);

/// Infers a wait's cause from its innermost frames, if they are well-known functions of a C
/// library, a runtime or the kernel.
std::optional<WaitCause> cause_in_frames(const ProfileData& profile, StackId stack);

/// A condition or a poll serves many purposes. This finds the frame of a well-known caller that
/// tells which, such as `Future.get`. It is `StackId::idle` if there is none.
StackId purpose_frame(const ProfileData& profile, StackId stack);

}  // namespace stackwire
