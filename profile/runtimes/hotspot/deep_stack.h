#pragma once

#include <memory>
#include <string>
#include <vector>

#include "profile/runtimes/hotspot/jvm.h"

namespace stackwire::runtimes::hotspot {

/// Completes the samples of one thread whose stack is deeper than the sampler's copy, from the
/// memory of the process.
///
/// A thread that has run on since the sample may have returned and made other calls, and the mix of
/// old and new frames can look sound. So its outer frames are used only once the same return
/// addresses have been read at several times, with no shallow sample in between.
class DeepStack {
 public:
  /// Returns the sample's copy and the rest of the stack, which ends at `stack_base`. Returns null
  /// if the copy is complete, or the rest cannot be trusted.
  std::shared_ptr<const std::string> complete(const Jvm& jvm, const native::CaughtThread& thread,
                                              std::uint64_t stack_base);

 private:
  struct ReturnAddress {
    std::uint64_t slot = 0;
    std::uint64_t value = 0;

    bool operator==(const ReturnAddress&) const = default;
  };
  struct OuterFrames {
    /// The return addresses are outermost first.
    std::vector<ReturnAddress> returns;
    int sightings = 0;
    Timestamp last_seen;
  };

  static std::vector<ReturnAddress> returns_in(const Jvm& jvm, std::uint64_t start,
                                               std::string_view bytes);
  bool is_confirmed(std::vector<ReturnAddress> returns, Timestamp now);

  /// The most recently seen is last.
  std::vector<OuterFrames> recent_;
};

}  // namespace stackwire::runtimes::hotspot
