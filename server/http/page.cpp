#include "profile/formats/html/html.h"
#include "server/http/routes.h"

namespace stackwire::http {

Response page_response() {
  if (kPageHtml.empty()) {
    return {.body =
                "This stackwire was built without its page. /json/list has the addresses for "
                "DevTools, and /api/targets those for scripts.\n"};
  }
  return {200,
          std::string(kPageHtml),
          "text/html; charset=UTF-8",
          {{"Content-Security-Policy", std::string(kPagePolicy) + "; frame-ancestors 'none'"}}};
}

}  // namespace stackwire::http
