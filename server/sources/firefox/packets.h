#pragma once

#include "server/sources/remote/client_socket.h"
#include "server/sources/remote/message.h"

namespace stackwire::remote {

/// Firefox's transport: `LENGTH:JSON` or `bulk ACTOR TYPE LENGTH:BYTES`, over plain TCP.
class Packets {
 public:
  struct Reply {
    Json fields = Json::object();
    std::optional<std::string> bulk;
  };

  explicit Packets(const Address& address) : connection_(address) {}

  void send(const Json& request);
  /// Replies have no ids and come in order. Events are passed over. Throws `Error` if the reply is
  /// one, or late.
  Reply reply(Timestamp deadline);
  /// Passes over what has arrived. Throws if the connection has closed.
  void discard();

 private:
  std::optional<Reply> next(Timestamp deadline);

  ClientSocket connection_;
  std::string buffer_;
};

}  // namespace stackwire::remote
