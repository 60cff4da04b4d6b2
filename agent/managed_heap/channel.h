#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "agent/managed_heap/messages.h"

namespace stackwire::managed_heap {

std::int64_t monotonic_nanoseconds();

/// An agent's connection to stackwire. Sending never waits and raises no signal, so the program
/// goes on if stackwire is suspended or killed. Thread-safe.
class Channel {
 public:
  Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// Returns false if nothing listens at the address, or if the listener is neither this user nor
  /// root.
  bool connect(std::string_view address);
  void disconnect();
  [[nodiscard]] bool is_connected() const { return socket_ >= 0; }

  /// Queues a message until the next `flush`.
  void add(Message message, std::string_view payload = {});
  /// Queues the definition of a frame, and returns its id. Past the limit, it is `kUnknownCallers`.
  std::uint32_t add_frame(Message position, std::string_view holder, std::string_view name,
                          std::string_view file);
  /// Drops and counts the sample if the queue is full, and then returns false.
  bool add_allocation(Message message, std::span<const std::uint32_t> frames,
                      std::string_view type = {});
  /// Sends as much as the socket accepts now. The thread in `wait` sends the rest.
  void flush();
  /// Sends everything before an exit, unless stackwire reads nothing for half a second.
  void drain();

  /// Returns at a request, after `wake`, or when stackwire has gone. One thread calls it.
  std::optional<Request> wait();
  /// Safe in a signal handler.
  void wake() const;

 private:
  /// Returns false if part of the queue could not be sent.
  bool send_queue();

  std::atomic<int> socket_ = -1;
  int wake_;
  std::mutex mutex_;
  std::string queue_;
  std::uint32_t frames_ = 0;
  std::uint32_t dropped_ = 0;
};

}  // namespace stackwire::managed_heap
