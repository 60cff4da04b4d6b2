#pragma once

#include "server/sources/remote/rpc.h"

namespace stackwire::remote {

/// Switches on what sampling needs in a Dart VM, and knows how to put it back.
class VmSettings {
 public:
  /// Throws `Refused` if the VM has no profiler.
  void apply(Rpc& rpc, Duration interval, Timestamp deadline);
  /// Only sends the requests, and does not wait: a suspended VM acts on them when it resumes.
  void restore(Rpc& rpc);

  /// Whether `apply` made isolates pause at their exit, so that stackwire must resume them. If they
  /// paused already, a debugger asked for that and will resume them itself.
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
