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
///
/// A pause of the whole machine also prolongs a wait and prevents its read. It hits a wait with a
/// chance that grows with its length, so the missed waits before and after are the candidates, and
/// each is chosen in proportion to its length.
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
  /// The failed read that stands for a missed wait, if that wait was probably prolonged.
  [[nodiscard]] std::optional<FailedRead> failed_read_for(const Stretch& missed) const;
  void estimate_by_length(Stretch& missed) const;
  /// Chooses one of two waits, with a chance in proportion to its length. Either may be null.
  const Stretch* choose_by_length(const Stretch* before, const Stretch* after);

  void hold_back(Stretch missed);

  std::vector<Stretch> missed_;
  /// The waits that were read since the last sum of polled ones.
  std::vector<WaitExplanation> between_polls_;
  /// The waits that were read, by the class of their lengths, and in time order.
  std::map<int, std::vector<WaitExplanation>> caught_;
  /// The failed reads of prolonged waits, in the same classes.
  std::map<int, std::vector<FailedRead>> failed_reads_;
  /// The latest number of an evenly spread sequence between 0 and 1.
  double draw_ = 0;
};

}  // namespace stackwire::native
