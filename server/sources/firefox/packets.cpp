#include "server/sources/firefox/packets.h"

#include <fmt/core.h>

#include "profile/base/scanning.h"

namespace stackwire::remote {
namespace {
constexpr std::size_t kMaxPacketHeaderBytes = 200;
}  // namespace

void PacketStream::send(const Json& request) {
  const std::string text = request.dump();
  connection_.send(fmt::format("{}:{}", text.size(), text));
}

std::optional<Packet> PacketStream::next(Timestamp deadline) {
  const auto read_more = [&] {
    const std::optional<std::string> bytes = connection_.receive(deadline);
    if (bytes) buffer_ += *bytes;
    return bytes.has_value();
  };
  while (buffer_.size() < kMaxPacketHeaderBytes && buffer_.find(':') == std::string::npos) {
    if (!read_more()) return std::nullopt;
  }
  const std::string header = buffer_.substr(0, std::min(buffer_.find(':'), kMaxPacketHeaderBytes));
  const bool bulk = header.starts_with("bulk ");
  const auto length =
      parse_number<std::size_t>(bulk ? header.substr(header.rfind(' ') + 1) : header);
  if (!length) throw Refused("its answer is not Firefox's debugging protocol");
  if (*length > kMaxReplyBytes) throw reply_too_large();

  const std::size_t start = header.size() + 1;
  while (buffer_.size() < start + *length) {
    if (!read_more()) return std::nullopt;
  }
  std::string body = buffer_.substr(start, *length);
  buffer_ = buffer_.substr(start + *length);
  if (bulk) return Packet{.bulk = std::move(body)};
  return Packet{.fields = parse_control(body)};
}

Packet PacketStream::reply(Timestamp deadline) {
  while (monotonic_now() < deadline) {
    std::optional<Packet> packet = next(deadline);
    if (!packet) break;
    const Json& fields = packet->fields;
    if (fields.contains("error")) {
      throw Error("it answered: " + fields.value("message", fields.value("error", "")));
    }
    if (!fields.contains("type")) return std::move(*packet);
  }
  throw no_answer();
}

void PacketStream::discard() { next(Timestamp{}); }

}  // namespace stackwire::remote
