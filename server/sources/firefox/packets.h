#pragma once

#include "server/sources/remote/client_socket.h"
#include "server/sources/remote/message.h"

namespace stackwire::remote {

struct Packet {
  Json fields = Json::object();
  /// The bytes of a bulk packet, which has no fields.
  std::optional<std::string> bulk;
};

/// Firefox's transport: `LENGTH:JSON` or `bulk ACTOR TYPE LENGTH:BYTES`, over plain TCP.
/// https://firefox-source-docs.mozilla.org/devtools/backend/protocol.html#stream-transport
class PacketStream {
 public:
  explicit PacketStream(const Address& address) : connection_(address) {}

  void send(const Json& request);
  /// Returns the next reply, skipping events. Replies have no ids and come in order. Throws `Error`
  /// if the reply is an error, or does not come in time.
  Packet reply(Timestamp deadline);
  /// Discards the packets that have arrived. Throws if the connection has closed.
  void discard();

 private:
  std::optional<Packet> next(Timestamp deadline);

  ClientSocket connection_;
  std::string buffer_;
};

}  // namespace stackwire::remote
