#pragma once

#include "server/sources/remote/rpc.h"

namespace stackwire::remote {

/// Switches on what sampling needs in a Dart VM, and knows how to put it back.
class VmSettings {
 public:
  /// Throws `Refused` if the VM has no profiler.
  void apply(Rpc& rpc, Duration interval, Timestamp deadline);
  /// Only sends the requests, so that a suspended VM finds them when it goes on.
  void restore(Rpc& rpc);

  /// Whether isolates pause at their exit for our sake. If not, a debugger has asked for it, and
  /// resumes them.
  [[nodiscard]] bool pauses_for_us() const { return pauses_for_us_; }

 private:
  struct Undo {
    std::string method;
    Json params;
  };

  std::vector<Undo> undo_;
  bool pauses_for_us_ = false;
};

}  // namespace stackwire::remote
