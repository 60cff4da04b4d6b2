#pragma once

#include <memory>

#include "profile/base/error.h"
#include "profile/base/time.h"
#include "server/sources/remote/address.h"

namespace stackwire::remote {

/// The most that a runtime may send as one reply, or as one trace.
inline constexpr std::size_t kMaxReplyBytes = std::size_t{256} << 20;
/// How long a runtime has to answer, and to hand over its samples.
inline constexpr Duration kAnswerTimeout = std::chrono::seconds(10);
/// How long a runtime has for each step of connecting.
inline constexpr Duration kConnectTimeout = std::chrono::seconds(4);

/// The other side may still be there, but it did not answer in time.
struct NoAnswer : Error {
  using Error::Error;
};

inline Timestamp answer_deadline() { return monotonic_now() + kAnswerTimeout; }
NoAnswer no_answer(Duration timeout = kAnswerTimeout);
Error reply_too_large();

/// Something answers at the address, and trying again will not change what it says.
struct Refused : Error {
  using Error::Error;
};

/// The other side has closed the connection, or has gone.
struct Closed : Error {
  using Error::Error;
};

struct HttpReply {
  unsigned status = 0;
  std::string location;
  std::string body;
};

/// A blocking client connection on which nothing waits without a deadline. It carries plain bytes
/// until it is upgraded to a websocket. Every failure throws `Error`.
class ClientSocket {
 public:
  explicit ClientSocket(const Address& address);
  ~ClientSocket();

  HttpReply get(const std::string& path);
  /// Upgrades to a websocket. Returns nothing on success, and otherwise the server's reply.
  std::optional<HttpReply> upgrade(const std::string& path, const std::string& origin = {});

  /// On a websocket, this sends a single text frame, because Node.js closes the socket on a
  /// fragmented message.
  void send(std::string_view text);
  /// Returns the next message or the next bytes, or nothing if the deadline comes first. If the
  /// deadline has already passed, only data that has arrived is read. Pings are answered, but never
  /// sent.
  std::optional<std::string> receive(Timestamp deadline);

  [[nodiscard]] int descriptor() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stackwire::remote
