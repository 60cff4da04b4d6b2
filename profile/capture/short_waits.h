#pragma once

#include <map>

#include "profile/capture/wait_tracker.h"

namespace stackwire::native {

/// Estimates where one thread's short waits were, from those of them that were read.
///
/// Threads are read at moments that they do not choose, so a wait is caught with a chance that
/// grows with its length. Among waits of about one length, the caught ones are then a fair sample
/// of the time. Each missed wait therefore takes the stack of the nearest caught one of its length.
///
/// On busy cores, a wait is prolonged by a wait for a CPU, during which its stack cannot be read.
/// Its length then says nothing about its place. The reads that find a thread in that state are
/// part of the sample, and the waits that they stand for take the stack of the missed wait before.
class ShortWaits {
 public:
  /// Takes every blocked stretch, in time order. Returns true if the stretch is held back until
  /// `take_estimates`.
  bool add(const Stretch& stretch);
  /// Takes a wait that was read after a poll had found the thread running.
  void add_between_polls(const WaitExplanation& wait);
  /// The stretches that were held back. One that no caught wait resembles has no explanation.
  std::vector<Stretch> take_estimates(Timestamp now);

  /// Visits the caught waits that are kept for later batches.
  void for_each_kept(const auto& visit) {
    for (auto& [length_class, waits] : caught_) {
      for (WaitExplanation& wait : waits) visit(wait);
    }
  }

 private:
  [[nodiscard]] std::optional<WaitExplanation> nearest(int length_class, Timestamp time) const;
  [[nodiscard]] bool is_likely_queued(const Stretch& missed) const;

  void hold_back(Stretch missed);

  std::vector<Stretch> missed_;
  /// The waits that were read since the last sum of polled ones.
  std::vector<WaitExplanation> between_polls_;
  /// The waits that were read, by the class of their lengths, and in time order.
  std::map<int, std::vector<WaitExplanation>> caught_;
  /// When reads found the thread woken and waiting for a CPU, in the same classes.
  std::map<int, std::vector<Timestamp>> seen_queued_;
};

}  // namespace stackwire::native
