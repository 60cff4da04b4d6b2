#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "server/capture/tasks/record_queue.h"

namespace stackwire::native {

/// The sampling period for faults of small pages. It is a prime, so that a program's loops do not
/// fall in step with it.
inline constexpr std::uint64_t kFaultPeriod = 127;

/// Whether a page fault as it comes from a ring, with the page's size as its period, is of a huge
/// page. A program can grow by gigabytes in a few hundred of those, so each is sampled.
bool is_of_huge_page(const SampleRecord& fault);

/// Finds the instructions whose faults make nothing resident. A page that is read before it is
/// written faults twice, and only a record of every fault shows that.
class RepeatedFaults {
 public:
  /// Takes faults that directly follow each other. Returns whether this one repeats the last.
  bool note(const Record& fault);
  /// The share of the faults at this fault's instruction that were the first of their page.
  [[nodiscard]] double share_of_first(const Record& fault) const;

 private:
  struct LastFault {
    std::uint64_t page = 0;
    ProcessAddress ip{};
  };
  struct Counts {
    std::uint32_t all = 0;
    std::uint32_t first = 0;
  };

  /// The latest fault, by thread and event.
  boost::unordered_flat_map<std::pair<int, std::uint64_t>, LastFault> last_;
  /// The counts of faults, by process and instruction.
  boost::unordered_flat_map<std::pair<int, ProcessAddress>, Counts> counts_;
};

/// Whether the page at this address is a file's, or one that is shared, such as the page of zeros.
/// False if the page has gone again.
bool is_shared_page(int pid, std::uint64_t address);

/// Compares the growth of a process's anonymous memory with what its sampled faults stand for.
/// Neither `read` into a fresh buffer nor `MAP_POPULATE` causes a fault in user mode.
class GrowthAccount {
 public:
  void add_fault(std::int64_t bytes) { sampled_ += bytes; }
  /// Takes a reading of the anonymous memory, after all the faults before it. Returns the growth
  /// that they do not explain, once that is more than their sampling error.
  std::int64_t add_reading(std::int64_t bytes);

 private:
  std::optional<std::int64_t> reading_;
  std::int64_t sampled_ = 0;
  /// How much the samples are ahead of the readings.
  std::int64_t lead_ = 0;
};

/// Decides when every fault is recorded. Each record costs the program over half a microsecond, so
/// a burst of small pages pauses the recording. Each fault of a huge page adds to the budget.
class FaultBudget {
 public:
  void add_fault(bool is_huge);
  /// Whether every fault may be recorded from `now` on.
  bool update(Timestamp now);

 private:
  static constexpr double kMostFaultsAtOnce = 2500;

  double faults_left_ = kMostFaultsAtOnce;
  bool is_on_ = true;
  std::optional<Timestamp> updated_at_;
};

}  // namespace stackwire::native
