#include "server/sources/remote/rpc.h"

namespace stackwire::remote {

Json OpenRequests::make(std::string_view method, Json params, RpcHandler on_reply) {
  ++last_id_;
  if (on_reply) waiting_.emplace(last_id_, std::move(on_reply));
  return {{"id", last_id_}, {"method", method}, {"params", std::move(params)}};
}

void OpenRequests::answer(const RpcMessage& reply) {
  if (const auto request = waiting_.extract(*reply.id)) request.mapped()(reply);
}

void Rpc::send(std::string_view method, Json params, RpcHandler on_reply) {
  Json request = requests_.make(method, std::move(params), std::move(on_reply));
  request.update(envelope_);
  connection_->send(request.dump());
}

RpcMessage Rpc::call(std::string_view method, Json params, Timestamp deadline) {
  const auto reply = std::make_shared<std::optional<RpcMessage>>();
  send(method, std::move(params), [reply](const RpcMessage& message) { *reply = message; });
  if (!wait([&] { return reply->has_value(); }, deadline)) throw no_answer();
  return std::move(**reply);
}

bool Rpc::handle_next(Timestamp deadline) {
  std::optional<std::string> text = connection_->receive(deadline);
  if (!text) return false;
  const RpcMessage message(std::move(*text));
  if (message.id) {
    requests_.answer(message);
  } else if (on_event_) {
    on_event_(message);
  }
  return true;
}

void Rpc::handle_events() {
  // A peer that never pauses must not keep a recording from stopping.
  const Timestamp enough = monotonic_now() + std::chrono::milliseconds(100);
  while (handle_next(Timestamp{}) && monotonic_now() < enough) {
  }
}

bool Rpc::wait(const std::function<bool()>& done, Timestamp deadline) {
  while (!done()) {
    if (monotonic_now() >= deadline || !handle_next(deadline)) return false;
  }
  return true;
}

}  // namespace stackwire::remote
