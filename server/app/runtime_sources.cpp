#include "server/sources/runtime_sources.h"
#include "server/app/sources.h"

namespace stackwire::app {
namespace {

remote::ObjectSampling object_sampling(const SourceOptions& options) {
  // A V8 thread has only one heap profiler, and in a launched command the agent uses it.
  if (!options.native.memory || !options.command.empty()) return remote::ObjectSampling::none;
  return options.input.filter.metric == kAllocSpaceMetric ? remote::ObjectSampling::allocated
                                                          : remote::ObjectSampling::live;
}

}  // namespace

std::vector<std::unique_ptr<Source>> runtime_sources(
    const SourceOptions& options, const std::shared_ptr<remote::RuntimeScripts>& scripts,
    const Log& log) {
  const auto address = [](const std::string& text) { return remote::parse_address(text).value(); };
  std::vector<std::unique_ptr<Source>> sources;
  sources.reserve(options.dart.size() + options.cdp.size() + options.firefox.size());
  for (const std::string& url : options.dart) {
    sources.push_back(remote::dart_source(address(url),
                                          wanted_values(options.input.filter, kUserTagKey),
                                          options.native.memory, log));
  }
  for (const CdpOptions& cdp : options.cdp) {
    const remote::Address where = address(cdp.address);
    sources.push_back(remote::cdp_source(where, cdp.target, object_sampling(options),
                                         scripts->of_runtime(where), log));
  }
  for (const std::string& text : options.firefox) {
    sources.push_back(remote::firefox_source(address(text), log));
  }
  return sources;
}

}  // namespace stackwire::app
