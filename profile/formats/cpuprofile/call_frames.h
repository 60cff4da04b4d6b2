#pragma once

#include <deque>

#include "profile/model/profile.h"

namespace stackwire {

/// The `scriptId` that DevTools is given for each frame. DevTools takes frames with equal name,
/// line and script id for one function, so each file has an id of its own, the same in every
/// recording, and so has a function that only its column tells from another.
std::vector<std::int32_t> devtools_script_ids(const Profile& profile);

/// A profile's frames as CDP `CallFrame` JSON, each made once.
///
/// Beside CDP's keys a frame has `kind` and `library`, and under `original` whatever had to be
/// changed for DevTools to draw it right.
class CallFrames {
 public:
  /// DevTools draws V8's `(program)` and `(garbage collector)` roots in a cpuprofile. In a trace
  /// it gives their time to their neighbours, unless they are renamed.
  enum class Use : std::uint8_t { trace, cpuprofile };

  CallFrames(const Profile& profile, Use use);

  /// The views last as long as this object.
  std::string_view json(FunctionId frame, bool outermost);
  /// A frame that is not in the profile, such as `(root)`.
  std::string_view heading(std::string_view name);

 private:
  [[nodiscard]] bool is_reserved(std::string_view outermost_name) const;
  [[nodiscard]] std::string make_json(FunctionId id, std::string_view shown_name) const;

  const Profile& profile_;
  Use use_;
  std::vector<std::int32_t> script_ids_;
  std::vector<std::string> ordinary_;
  std::deque<std::string> special_;
};

}  // namespace stackwire
