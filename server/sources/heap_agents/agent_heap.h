#pragma once

#include <functional>
#include <unordered_set>

#include "agent/managed_heap/messages.h"
#include "profile/capture/live_blocks.h"
#include "profile/model/copy.h"

namespace stackwire::remote {

/// Turns the messages of one agent into blocks. They come from a program, so they are untrusted.
/// It does no I/O.
class AgentHeap {
 public:
  /// Lookups that need the running program.
  struct Program {
    std::int64_t pid = 0;
    std::string name;
    /// Gives the id by which this process knows a thread.
    std::function<std::uint64_t(std::uint32_t)> thread_id;
    /// Gives the URL of a script's file, or of a Java source such as `com/shop/Cart.java`.
    std::function<std::string(const std::string& file, bool is_java)> source_url;
  };

  explicit AgentHeap(Program program) : program_(std::move(program)) {}

  /// Parses the next bytes of the stream. Throws `Error` if they are invalid.
  void receive(std::string_view bytes, ProfileBuilder& pending);
  /// Call this before asking the agent for a full collection at the end of a recording. Dead
  /// objects are released at `date`, which must lie within that recording.
  void await_collection(Timestamp date) { awaited_ = date; }
  /// Gives up waiting, and warns that garbage may be shown as held.
  void abandon_collection(std::string_view reason, ProfileBuilder& pending);
  [[nodiscard]] bool awaits_collection() const { return awaited_.has_value(); }
  [[nodiscard]] bool is_collecting() const { return is_collecting_; }
  /// Call this when the stream ends.
  void end(Timestamp time, ProfileBuilder& pending);

  /// Writes what has happened since the last call. The next `receive` may get another builder.
  void close_batch(ProfileBuilder& pending);
  /// Forgets the blocks so far, because a new recording does not have them.
  void forget_blocks();
  /// Why the agent samples nothing, if it has said so.
  [[nodiscard]] const std::optional<Diagnostic>& refusal() const { return refusal_; }

 private:
  void handle(const managed_heap::Message& message, std::string_view payload,
              ProfileBuilder& pending);
  void add_frame(const managed_heap::Message& message, std::string_view texts);
  void add_allocation(const managed_heap::Message& message, std::string_view payload,
                      ProfileBuilder& pending);
  LocationId location_of(std::uint32_t frame, ProfileBuilder& pending);
  static LiveBlocks no_blocks();

  Program program_;
  std::string unread_;
  /// The frames, indexed by id.
  std::vector<NamedFrame> frames_ = {{kTruncatedFunction.as<std::string>()}};
  std::size_t frame_bytes_ = 0;
  /// The frames that the pending builder has.
  std::unordered_map<std::uint32_t, LocationId> locations_;
  LiveBlocks blocks_ = no_blocks();
  /// The allocation time of each sample that has not been through a collection yet.
  std::map<std::uint64_t, Timestamp> young_;
  std::unordered_set<std::uint64_t> held_;
  std::optional<Timestamp> awaited_;
  bool is_collecting_ = false;
  bool is_finished_ = false;
  std::optional<Diagnostic> refusal_;
};

}  // namespace stackwire::remote
