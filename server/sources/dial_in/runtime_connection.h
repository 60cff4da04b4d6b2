#pragma once

#include "server/sources/dial_in/runtimes.h"

namespace stackwire::dial_in {

inline constexpr std::size_t kMaxMessageBytes = std::size_t{16} << 20;
inline constexpr std::size_t kMaxBytesASecond = std::size_t{32} << 20;
inline constexpr std::size_t kMaxMessagesASecond = 2000;

/// One runtime's side of docs/reference/dial-in.md: text in, text out. Not thread-safe.
class RuntimeConnection {
 public:
  /// `wake` is called from any thread when there is a message to send, and must not block. It is
  /// not called once this is destroyed.
  explicit RuntimeConnection(Runtimes& runtimes, std::function<void()> wake = [] {});
  ~RuntimeConnection();

  /// An invalid message gets an error reply, and the connection stays open.
  void receive(std::string_view message);
  std::optional<std::string> next_message() { return outbox_.pop(); }
  [[nodiscard]] std::size_t backlog() const { return outbox_.size(); }

  /// The earliest time to read the runtime's next message, which enforces the rate limits.
  [[nodiscard]] Timestamp ready_at() const { return ready_at_; }
  /// Call this when the runtime closes the websocket cleanly, so that no loss is counted.
  void note_goodbye() { said_goodbye_ = true; }

 private:
  struct IncomingMessage;

  void handle(std::string_view text);
  void greet(const IncomingMessage& hello);
  void charge(std::size_t bytes);
  void refuse(std::string_view cause);

  Runtimes& runtimes_;
  Outbox outbox_;
  /// Null until the runtime has sent its hello.
  DialInSource* runtime_ = nullptr;
  std::uint64_t received_ = 0;
  Timestamp ready_at_{-kMaxTime};
  bool said_goodbye_ = false;
  bool has_refused_ = false;
};

}  // namespace stackwire::dial_in
