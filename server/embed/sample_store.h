#pragma once

#include <atomic>

#include "profile/base/mutex.h"
#include "server/embed/stack_memo.h"
#include "server/embed/tag_names.h"

namespace stackwire::embed {

inline constexpr std::size_t kMaxInternedFrames = 4'000'000;
/// A stack deeper than this loses its outer frames.
inline constexpr std::size_t kMaxSinkDepth = 16'384;

/// The implementation of `SampleSink`, which a server shares with it. Thread-safe.
class SampleStore {
 public:
  explicit SampleStore(std::string_view name) : name_(name) {}

  InternedFrame intern(const CallFrame& frame);
  void add(const SamplePoint& point, std::span<const InternedFrame> stack);
  void add(const SamplePoint& point, std::span<const CallFrame> stack);
  void name_thread(std::uint64_t thread_id, std::string_view name);

  /// The samples since the last call.
  ProfileBuilder take();
  /// Names the batch's process and threads.
  void write_names(ProfileBuilder& batch);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Whether a server takes its samples.
  std::atomic<bool> is_served = false;

 private:
  /// The samples that have not been taken yet, and the caches of their builder's ids.
  struct PendingProfile {
    // Only the samples' times are known, and not whether their threads were running.
    PendingProfile() { builder.set_usual_time(kWallMetric); }

    ProfileBuilder builder{Clock::monotonic};
    TagLabels tags;
    std::size_t samples = 0;
    boost::unordered_flat_map<InternedFrame, FunctionId> frames;
    boost::unordered_flat_map<std::uint64_t, ThreadIndex> threads;
    StackMemo stacks;
  };

  bool has_room() STACKWIRE_REQUIRES(mutex_);
  std::optional<StackId> stack_of(std::span<const InternedFrame> stack, bool truncated)
      STACKWIRE_REQUIRES(mutex_);
  std::optional<StackId> remembered_stack_of(std::span<const InternedFrame> stack)
      STACKWIRE_REQUIRES(mutex_);
  void add_sample(const SamplePoint& point, std::optional<StackId> stack)
      STACKWIRE_REQUIRES(mutex_);

  std::string name_;
  Mutex mutex_;
  /// Used only to intern frames: an `InternedFrame` is the index of one of its functions.
  ProfileBuilder interned_ STACKWIRE_GUARDED_BY(mutex_);
  boost::unordered_flat_map<std::uint64_t, std::string> thread_names_ STACKWIRE_GUARDED_BY(mutex_);
  std::unique_ptr<PendingProfile> batch_ STACKWIRE_GUARDED_BY(mutex_) =
      std::make_unique<PendingProfile>();
  std::vector<FunctionId> frames_of_sample_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire::embed
