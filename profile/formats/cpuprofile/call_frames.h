#pragma once

#include <deque>
#include <map>

#include "profile/model/profile.h"

namespace stackwire {

/// Returns the `scriptId` to give DevTools for each function. DevTools merges frames with the same
/// name, line and script id. So each file gets its own id, which is stable across recordings, and
/// so does a function that differs from another only in its column.
std::vector<std::int32_t> devtools_script_ids(const Profile& profile);

/// A profile's frames as CDP `CallFrame` JSON, each made once.
///
/// In addition to CDP's keys, a frame has `kind` and `library`. `original` has the real value of
/// any field that was changed so that DevTools draws the frame correctly.
class CallFrames {
 public:
  /// DevTools draws V8's `(program)` and `(garbage collector)` roots in a cpuprofile. In a trace
  /// it gives their time to their neighbours, unless they are renamed.
  enum class Use : std::uint8_t { trace, cpuprofile };

  CallFrames(const Profile& profile, Use use);

  /// The strings that these functions return are valid as long as this object.
  std::string_view json(FunctionId frame, bool outermost);
  /// A frame that is not in the profile, such as `(root)`.
  std::string_view heading(std::string_view name);
  /// A frame that is not in the profile, with the script and URL of `function`.
  std::string_view heading_in_file(std::string_view name, FunctionId function);
  /// A frame that says what a thread was doing, such as `(preempted)`. DevTools gives all of these
  /// one colour that no file has. Equal names give the same view.
  std::string_view annotation(std::string_view name, bool outermost);

  [[nodiscard]] std::int32_t script_id(FunctionId function) const {
    return script_ids_[index_of(function)];
  }

 private:
  /// Returns a replacement if DevTools treats an outermost frame with this name specially.
  [[nodiscard]] std::optional<std::string> unreserved(std::string_view name) const;
  [[nodiscard]] std::string make_json(FunctionId id, std::string_view shown_name) const;

  const Profile& profile_;
  Use use_;
  std::vector<std::int32_t> script_ids_;
  std::vector<std::string> ordinary_;
  std::deque<std::string> special_;
  std::map<std::string, std::string, std::less<>> annotations_;
};

}  // namespace stackwire
