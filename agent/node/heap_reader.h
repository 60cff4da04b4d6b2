#pragma once

#include <map>
#include <set>
#include <vector>

#include "agent/managed_heap/channel.h"
#include "agent/node/runtime_api.h"

namespace stackwire::node_agent {

/// A deeper stack loses its outermost frames. V8 copies its tree by recursion, on a stack that may
/// be nearly full.
inline constexpr int kMaxDepth = 256;

/// Turns readings of V8's sampling heap profiler into allocations and releases.
///
/// V8 forgets a sample when its object is collected, so a reading just before each collection sees
/// every sample. When that would cost too much, some readings are skipped. The ordinals then show
/// how many samples were missed, and their weight goes to the short-lived samples of the next
/// reading.
class HeapReader {
 public:
  HeapReader(ApiEnvironment environment, std::uint32_t version, managed_heap::Channel& channel);

  /// Call this when a collection starts. It reads if `must_read` is set or the time budget allows.
  /// Like `read`, it returns false if other code has stopped the profiler.
  bool before_collection(bool must_read);
  bool read();
  /// Reports the missed samples whose weight no other sample has taken. Call it after a full
  /// collection and a reading.
  void report_missed();

 private:
  using Node = AllocationProfile::Node;
  struct TreeEntry {
    const Node* node;
    std::uint32_t parent;
  };
  /// A sample that is not reported yet, because no collection has shown whether it is short-lived.
  struct NewSample {
    managed_heap::Message message;
    std::vector<std::uint32_t> frames;
  };
  using Samples = std::map<std::uint64_t, const AllocationProfile::Sample*>;

  [[nodiscard]] Samples list_samples(AllocationProfile& profile) const;
  void report_collection(const Samples& present);
  void note_new_samples(const Samples& present, const Node* root, std::int64_t now);
  std::uint32_t frame_id(const Node& node);
  [[nodiscard]] std::string text_of(Value value) const;

  ApiEnvironment environment_;
  std::uint32_t version_;
  managed_heap::Channel& channel_;
  std::uint32_t tid_;
  /// Frame ids, keyed by script, position and name.
  std::map<std::tuple<int, int, std::string>, std::uint32_t> frame_ids_;
  std::vector<NewSample> new_samples_;
  std::set<std::uint64_t> held_;
  std::uint64_t last_ordinal_ = 0;
  std::uint64_t missed_ = 0;
  std::int64_t last_reading_;
  /// When the last collection started, or 0 if none has since the last reading.
  std::int64_t last_collection_ = 0;
  /// The readings so far have used up the time budget until this time.
  std::int64_t budget_used_until_ = 0;
};

}  // namespace stackwire::node_agent
