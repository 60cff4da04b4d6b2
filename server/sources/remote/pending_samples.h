#pragma once

#include "profile/formats/input/input.h"
#include "profile/model/copy.h"
#include "server/sources/remote/clock_offset.h"

namespace stackwire::remote {

/// The samples that a runtime has delivered since the last batch, on this machine's clock. They
/// outlive the connection, so they survive if the runtime dies.
class PendingSamples {
 public:
  /// Names the source in markers and warnings. A new run of a program has a new clock.
  void begin_run(std::string title);
  void set_title(std::string title) { title_ = std::move(title); }
  ClockOffset& clock() { return clock_; }

  /// Adds a piece whose times are on the runtime's clock.
  void add(const ProfileData& piece, CopyOptions options = {});
  /// Like `add`, for a finished piece from a sampler that also samples idle threads, as V8's and
  /// Gecko's do. A long gap then means that the program was suspended, so it gets a marker and is
  /// not charged to the running function.
  void add_continuous(Profile piece, Duration interval, const CopyOptions& options = {});

  /// Adds a piece whose times are on this machine's clock.
  void add_local(const ProfileData& piece) { copy_into(pending_, piece); }

  /// A marker on the source's own track.
  void mark(std::string_view what, TimeRange time);
  /// Adds a diagnostic whose first argument is the source's title.
  void warn(const DiagnosticKind& kind, const auto&... arguments) {
    pending_.warn(kind(title_, arguments...));
  }
  /// Counts a loss, and adds a marker and a diagnostic whose code is `cause`.
  void lose(std::string_view cause, std::string_view what, TimeRange time = instant());

  void hand_over(ProfileBuilder& batch);
  /// Adds a warning with the clock's offset and uncertainty, unless the times are exact.
  void state_clock();

  static TimeRange instant();

 private:
  std::string title_;
  ClockOffset clock_;
  Duration worst_uncertainty_{};
  ProfileBuilder pending_{Clock::monotonic};
};

using FormatReader = void (*)(Input&, ProfileBuilder&);

/// Reads a reply with the reader of its file format. Throws `Error`.
ProfileBuilder read_reply(FormatReader reader, Bytes reply, ThreadIdentity identity = {});

/// From the first sample of a finished piece to the last, in one process or in all.
std::optional<TimeRange> sampled_range(const Profile& piece,
                                       std::optional<ProcessIndex> process = std::nullopt);

}  // namespace stackwire::remote
