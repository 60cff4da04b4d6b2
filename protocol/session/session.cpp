#include "protocol/session/session.h"

#include <fmt/core.h>

namespace stackwire::cdp {

std::string Session::event(std::string_view method, std::string_view params) const {
  return fmt::format(R"({{"method":"{}","params":{}{}}})", method, params,
                     id.empty() ? "" : fmt::format(R"(,"sessionId":"{}")", id));
}

}  // namespace stackwire::cdp
