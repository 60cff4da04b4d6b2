#include "server/sources/remote/address.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/formats/reading/parsing.h"

namespace stackwire::remote {

std::string Address::authority() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::optional<Address> parse_address(std::string_view text) {
  // These would end a line of the request.
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte <= ' '; }))
    return std::nullopt;
  if (!take_prefix(text, "http://")) take_prefix(text, "ws://");
  const std::string_view authority = text.substr(0, text.find('/'));
  const std::size_t colon = authority.rfind(':');
  const auto port = parse_number<std::uint16_t>(authority.substr(colon + 1));
  if (!port || *port == 0) return std::nullopt;
  std::string_view host = colon == std::string_view::npos ? "" : authority.substr(0, colon);
  if (take_prefix(host, "[") && !take_suffix(host, "]")) return std::nullopt;
  text.remove_prefix(authority.size());
  return Address{std::string(host.empty() ? "127.0.0.1" : host), *port,
                 std::string(text.empty() ? "/" : text)};
}

}  // namespace stackwire::remote
