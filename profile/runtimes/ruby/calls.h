#pragma once

#include <map>

#include "profile/base/text.h"
#include "profile/runtimes/jit/script_frames.h"
#include "profile/runtimes/ruby/objects.h"

namespace stackwire::runtimes::ruby {

/// The fields of an `rb_control_frame_t` that a call is named from.
struct ControlFrame {
  std::uint64_t instruction = 0;
  std::uint64_t code = 0;
  std::uint64_t self = 0;
  std::uint64_t environment = 0;
};

/// Names the calls of frames as Ruby 3.4's backtraces do, and remembers the names.
class Calls {
 public:
  Calls(const Objects& objects, int version, const native::LoadedBinary& binary)
      : objects_(objects),
        version_(version),
        library_(file_name(binary.path)),
        locate_source_(binary.locate_source) {}

  /// If the frame cannot be read, the call's function is null.
  JitCall of_script(const Pages& pages, const ControlFrame& frame);
  JitCall of_c_method(const Pages& pages, const ControlFrame& frame);

 private:
  /// The addresses that a name was read from. The collector may put other code at one of them.
  using Identity = std::array<std::uint64_t, 6>;

  /// Returns "Class#" for an instance method, "Class." for a singleton method, or an empty string.
  [[nodiscard]] std::string prefix_of(const Pages& pages, std::uint64_t owner,
                                      std::uint64_t receiver) const;
  [[nodiscard]] std::uint32_t line_at(const Pages& pages, std::uint64_t body,
                                      std::uint64_t instruction) const;
  std::shared_ptr<const Function>& known(const Identity& identity);

  const Objects& objects_;
  int version_;
  std::string library_;
  std::function<std::string(const std::string& path)> locate_source_;
  std::map<Identity, std::shared_ptr<const Function>> functions_;
};

}  // namespace stackwire::runtimes::ruby
