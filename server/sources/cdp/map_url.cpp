#include "server/sources/cdp/map_url.h"

#include <boost/beast/core/detail/base64.hpp>

#include "profile/base/scanning.h"

namespace stackwire::remote {

std::string_view map_url_in(std::string_view script) {
  constexpr std::string_view kComment = "\n//# sourceMappingURL=";
  const std::size_t at = script.rfind(kComment);
  if (at == std::string_view::npos) return {};
  script.remove_prefix(at + kComment.size());
  return take_line(script);
}

Bytes decode_data_url(std::string_view url) {
  namespace base64 = boost::beast::detail::base64;
  take_until(url, ',');
  std::string bytes(base64::decoded_size(url.size()) + 3, '\0');
  bytes.resize(base64::decode(bytes.data(), url.data(), url.size()).first);
  return Bytes::from(std::move(bytes));
}

}  // namespace stackwire::remote
