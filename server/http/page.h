#pragma once

#include "server/http/exchange.h"

namespace stackwire::http {

/// The web page: one document, with its script and its style inside.
Response page_response();

}  // namespace stackwire::http
