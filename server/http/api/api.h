#pragma once

#include "server/http/api/backend.h"
#include "server/http/exchange.h"

/// /api and /debug/pprof, as docs/http-api.md describes them.
namespace stackwire::http::api {

bool is_upload(const Request& request);

/// `address` is what advertised URLs start with. Throws `Failure`, or another `Error`.
Reply answer(Backend& backend, Request& request, std::string_view address);

}  // namespace stackwire::http::api
