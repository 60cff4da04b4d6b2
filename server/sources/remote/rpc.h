#pragma once

#include <functional>
#include <map>

#include "server/sources/remote/client_socket.h"
#include "server/sources/remote/message.h"

namespace stackwire::remote {

using RpcHandler = std::function<void(const RpcMessage&)>;
using RpcSender = std::function<void(std::string_view method, Json params, RpcHandler on_reply)>;

/// The requests that were sent to one peer, and what to do with each reply.
class OpenRequests {
 public:
  /// Returns the request, for the caller to send. If it has no handler, its reply is ignored.
  Json make(std::string_view method, Json params, RpcHandler on_reply);
  void answer(const RpcMessage& reply);
  [[nodiscard]] bool all_answered() const { return waiting_.empty(); }

 private:
  std::int64_t last_id_ = 0;
  std::map<std::int64_t, RpcHandler> waiting_;
};

/// Requests and events on a websocket. Handlers run only inside `handle_events`, `wait` and `call`,
/// and must not call those. A reply that comes after its wait has timed out is still handled.
class Rpc {
 public:
  /// `envelope` has the fields that every request needs.
  explicit Rpc(std::unique_ptr<ClientSocket> connection, Json envelope = Json::object())
      : connection_(std::move(connection)), envelope_(std::move(envelope)) {}

  void on_event(RpcHandler handler) { on_event_ = std::move(handler); }
  void send(std::string_view method, Json params = Json::object(), RpcHandler on_reply = {});
  /// Waits for the reply, which may be an error. Throws if none comes in time.
  RpcMessage call(std::string_view method, Json params = Json::object(),
                  Timestamp deadline = answer_deadline());

  /// Handles what has arrived.
  void handle_events();
  /// Handles messages until `done`. False if the deadline comes first.
  bool wait(const std::function<bool()>& done, Timestamp deadline = answer_deadline());
  [[nodiscard]] bool all_answered() const { return requests_.all_answered(); }

 private:
  bool handle_next(Timestamp deadline);

  std::unique_ptr<ClientSocket> connection_;
  Json envelope_;
  OpenRequests requests_;
  RpcHandler on_event_;
};

}  // namespace stackwire::remote
