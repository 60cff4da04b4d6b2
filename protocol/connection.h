#pragma once

#include "protocol/recording/target.h"
#include "protocol/session/message.h"

namespace stackwire::cdp {

struct Client;

/// One client's side of the Chrome DevTools Protocol: text in, text out.
///
/// No call waits for a source. What must wait, or takes long, is returned as work for the caller to
/// run. Not thread-safe.
class Connection {
 public:
  /// A null `target` makes this the browser connection. The service must outlive the connection.
  Connection(const Service& service, const Target* target);
  ~Connection();

  /// Handles one message, which gets exactly one reply even if it is invalid. If work is returned,
  /// the reply comes once it has run. It must run before the next call of `receive` or `close`.
  [[nodiscard]] std::optional<DeferredWork> receive(std::string_view message);
  /// Call this when the client disconnects. The returned work saves its unfinished recordings.
  [[nodiscard]] DeferredWork close();

  [[nodiscard]] Effort effort_of_next_message() const;
  /// Makes the next message to send. A trace is written as it is pulled from here.
  std::optional<std::string> next_message();

  /// How many replies and events are waiting. A whole trace counts as one.
  [[nodiscard]] std::size_t backlog() const;
  /// The time of the next message that is sent without a request, if there is one.
  [[nodiscard]] std::optional<Timestamp> next_due() const;

 private:
  std::unique_ptr<Client> client_;
};

/// The body of /json/protocol, made from the tables that requests are dispatched by.
std::string describe_protocol();

}  // namespace stackwire::cdp
