#include "server/sources/remote/address.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/base/scanning.h"
#include "profile/base/url.h"

namespace stackwire::remote {

std::string Address::authority() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::optional<Address> parse_address(std::string_view text) {
  const auto is_blank = [](unsigned char byte) { return byte <= ' '; };
  if (std::ranges::any_of(text, is_blank)) return std::nullopt;
  std::string whole(text);
  if (whole.find("://") == std::string::npos) {
    const bool is_port_alone = whole.find(':') >= whole.find('/');
    whole.insert(0, is_port_alone ? "http://:" : "http://");
  }
  const std::optional<boost::urls::url> url = parse_url(whole);
  if (!url) return std::nullopt;
  const bool has_tls = url->scheme() == "https" || url->scheme() == "wss";
  if (!has_tls && url->scheme() != "http" && url->scheme() != "ws") return std::nullopt;
  // `port_number` is avoided, because in Boost 1.81 it wraps around past 65535.
  const auto port = parse_number<std::uint16_t>(
      has_tls && !url->has_port() ? "443" : std::string_view(url->port()));
  if (!port || *port == 0) return std::nullopt;
  return Address{url->encoded_host().empty() ? "127.0.0.1" : url->host_address(), *port,
                 (url->encoded_path().empty() ? "/" : "") + std::string(url->encoded_target()),
                 has_tls};
}

}  // namespace stackwire::remote
