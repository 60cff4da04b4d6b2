// https://chromedevtools.github.io/devtools-protocol/tot/IO/

#include "profile/base/encoding.h"
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace io {
namespace {

constexpr std::int64_t kDefaultReadBytes = std::int64_t{1} << 20;
/// Some clients refuse a message over 16 MB. Escaping a trace as a JSON string at most doubles it.
constexpr std::int64_t kMaxReadBytes = std::int64_t{4} << 20;

auto find_stream(MethodCall& call) {
  const auto found = call.client.streams.find(call.params.required(&Params::text, "handle"));
  if (found == call.client.streams.end())
    throw ProtocolError(ErrorCode::invalid_params, "Invalid stream handle");
  return found;
}

// @cdp IO.read: as in Chrome, `eof` comes only with empty data. DevTools' own reader and go-rod
// drop the data of a reply that has `eof`.
ResultText read(MethodCall& call) {
  IoStream& stream = find_stream(call)->second;
  const std::int64_t size = call.params.integer("size").value_or(kDefaultReadBytes);
  if (size <= 0) call.params.refuse("size", "a positive value expected");
  const std::optional<std::int64_t> offset = call.params.integer("offset");
  if (offset && *offset < 0) call.params.refuse("offset", "a value that is not negative expected");
  return call.defer(stream.effort(), [&stream, size, offset] {
    if (offset) stream.seek(*offset);
    const std::string data = stream.read(std::min(size, kMaxReadBytes));
    return to_text({{"data", stream.binary() ? base64(data) : data},
                    {"base64Encoded", stream.binary()},
                    {"eof", data.empty()}});
  });
}

ResultText close(MethodCall& call) {
  call.client.streams.erase(find_stream(call));
  return kDone;
}

constexpr std::array kMethods = {Method{"read", read}, Method{"close", close}};

}  // namespace
}  // namespace io

constinit const Domain kIoDomain{"IO", io::kMethods};

}  // namespace stackwire::cdp
