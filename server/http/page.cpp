#include "server/http/routes.h"

namespace stackwire::http {

#ifdef STACKWIRE_PAGE

// web/build.mjs writes these.
extern const std::string_view kPageHtml;
extern const std::string_view kPagePolicy;

Response page_response() {
  return {200,
          std::string(kPageHtml),
          "text/html; charset=UTF-8",
          {{"Content-Security-Policy", std::string(kPagePolicy)}}};
}

#else

Response page_response() {
  return {.body =
              "This stackwire was built without its page. /json/list has the addresses for "
              "DevTools, and /api/targets those for scripts.\n"};
}

#endif

}  // namespace stackwire::http
