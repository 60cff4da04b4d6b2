#pragma once

#include "server/archive/archive.h"
#include "server/http/api/discovery.h"
#include "server/http/api/excerpts.h"
#include "server/http/api/opened_files.h"
#include "server/http/api/recorder.h"
#include "server/http/exchange/exchange.h"
#include "server/http/exchange/options.h"

namespace stackwire::http::api {

/// The state that the API's handlers share.
struct Backend {
  /// Throws `Error` if the options are invalid.
  Backend(const Service& served, const ServerOptions& options);

  const Service& service;
  std::string perfetto_url;
  BodyLimit upload_limit;
  Archive archive;
  Recorder recorder;
  OpenedFiles opened_files{archive};
  Excerpts excerpts{archive};
};

bool is_upload(const Request& request);

/// `address` is what advertised URLs start with. Throws `Failure`, or another `Error`.
Reply answer(Backend& backend, Request& request, const BaseAddress& address);

}  // namespace stackwire::http::api
