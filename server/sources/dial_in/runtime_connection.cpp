#include "server/sources/dial_in/runtime_connection.h"

#include <nlohmann/json.hpp>

#include <fmt/core.h>

#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/formats/input/json.h"
#include "profile/formats/neutral/neutral.h"
#include "profile/render/json_writer.h"
#include "server/sources/dial_in/dial_in_source.h"

namespace stackwire::dial_in {
namespace {

constexpr std::size_t kMaxNameBytes = 256;
/// The most bytes of a runtime's own text that an error or a warning quotes.
constexpr std::size_t kMaxQuotedBytes = 1024;

std::optional<std::string> short_text(json::Value value) {
  const std::optional<std::string_view> text = json::text(value);
  if (!text) return std::nullopt;
  return std::string(utf8_prefix(*text, kMaxQuotedBytes));
}

}  // namespace

/// The fields of every type of message, except a batch's samples.
struct RuntimeConnection::IncomingMessage {
  explicit IncomingMessage(Input& input) {
    if (!input.is_json_object()) throw Error("expected a JSON object");
    input.json().read([this](json::Value root) {
      json::for_each_field(root, [this](std::string_view key, json::Value value) {
        if (key == "type") type = short_text(value);
        if (key == "runtimeName") name = short_text(value);
        if (key == "processId") pid = json::integer(value);
        if (key == "id") id = json::identifier(value);
        if (key == "clock") clock = json::microseconds(value);
        if (key == "error") error = short_text(value);
        if (key == "samples") has_samples = true;
      });
    });
  }

  std::optional<std::string> type, name, error;
  std::optional<std::int64_t> pid = 0;
  std::optional<std::uint64_t> id;
  std::optional<Duration> clock;
  bool has_samples = false;
};

RuntimeConnection::RuntimeConnection(Runtimes& runtimes, std::function<void()> wake)
    : runtimes_(runtimes), outbox_(std::move(wake)) {}

RuntimeConnection::~RuntimeConnection() {
  if (runtime_ == nullptr) return;
  const std::string name = runtime_->process().name;
  runtime_->detach(said_goodbye_);
  runtimes_.log()(LogLevel::info, name + " has left");
}

void RuntimeConnection::receive(std::string_view message) {
  ++received_;
  charge(message.size());
  try {
    handle(message);
  } catch (const Error& error) {
    if (runtime_ != nullptr) runtime_->lose_message(error.what());
    refuse(error.what());
  }
}

void RuntimeConnection::handle(std::string_view text) {
  Input input("message", Bytes::from(std::string(text)));
  const IncomingMessage message(input);
  if (message.type == "hello") {
    greet(message);
  } else if (message.type != "reply" && message.type != "batch") {
    throw Error(R"(type: expected "hello", "reply" or "batch")");
  } else if (runtime_ == nullptr) {
    throw Error(R"(type: the first message must be a "hello")");
  } else if (message.type == "reply") {
    if (!message.id) throw Error("id: expected the id of a request");
    if (!message.clock) throw Error("clock: expected a number of microseconds");
    runtime_->take_reply(*message.id, Timestamp(*message.clock), message.error);
  } else {
    if (!message.has_samples) throw Error("samples: expected an array");
    ProfileBuilder batch;
    read_neutral(input, batch);
    runtime_->take_batch(batch.draft());
    if (!batch.draft().diagnostics.empty()) refuse(batch.draft().diagnostics.front().text);
  }
}

void RuntimeConnection::greet(const IncomingMessage& hello) {
  if (runtime_ != nullptr) throw Error("type: this connection has already sent a hello");
  if (!hello.name || hello.name->empty() || hello.name->size() > kMaxNameBytes) {
    throw Error(fmt::format("runtimeName: expected a string of 1 to {} bytes", kMaxNameBytes));
  }
  if (!hello.pid) throw Error("processId: expected an integer");
  runtime_ = &runtimes_.admit({*hello.pid, *hello.name}, outbox_);
  runtimes_.log()(LogLevel::info, *hello.name + " has dialled in");
}

/// Limits the rate with a token bucket that allows a burst of one second's worth.
void RuntimeConnection::charge(std::size_t bytes) {
  constexpr Duration kSecond = std::chrono::seconds(1);
  const Duration cost =
      std::max(kSecond * static_cast<std::int64_t>(bytes) / std::int64_t{kMaxBytesASecond},
               kSecond / std::int64_t{kMaxMessagesASecond});
  ready_at_ = std::max(ready_at_, monotonic_now() - kSecond) + cost;
}

void RuntimeConnection::refuse(std::string_view cause) {
  cause = utf8_prefix(cause, kMaxQuotedBytes);
  outbox_.push(json_text({{"type", "error"}, {"messageNumber", received_}, {"message", cause}}));
  // A faulty runtime repeats its fault several times a second, so only the first is a warning.
  runtimes_.log()(std::exchange(has_refused_, true) ? LogLevel::debug : LogLevel::warning,
                  fmt::format("message {} of {}: {}", received_,
                              runtime_ != nullptr ? runtime_->process().name : "a runtime", cause));
}

}  // namespace stackwire::dial_in
