// puppeteer and Playwright set up a browser and its pages before they trace. There is no page to
// set up, so most of these calls only have to succeed.
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace browser {
namespace {

ResultText get_version(MethodCall& /*call*/) {
  return to_text({{"protocolVersion", kProtocolVersion},
                  {"product", kProduct},
                  {"revision", ""},
                  {"userAgent", kProduct},
                  {"jsVersion", ""}});
}

ResultText get_frame_tree(MethodCall& call) {
  const Json frame = {{"id", call.session.target->id},
                      {"loaderId", call.session.target->id},
                      {"url", "about:blank"},
                      {"securityOrigin", ""},
                      {"mimeType", "text/html"}};
  return to_text({{"frameTree", {{"frame", frame}}}});
}

constexpr std::array kBrowser = {Method{"getVersion", get_version},
                                 Method{"setDownloadBehavior", accept}};
constexpr std::array kPage = {Method{"enable", accept}, Method{"getFrameTree", get_frame_tree},
                              Method{"setLifecycleEventsEnabled", accept},
                              Method{"addScriptToEvaluateOnNewDocument", accept}};
constexpr std::array kEmulation = {Method{"setDeviceMetricsOverride", accept},
                                   Method{"setTouchEmulationEnabled", accept}};
constexpr std::array kRuntime = {Method{"enable", accept}, Method{"getHeapUsage", heap_usage}};
constexpr std::array kEnableOnly = {Method{"enable", accept}};

constexpr std::array kDomains = {
    Domain{"Browser", kBrowser, {}, ServedOn::browser},
    Domain{"Page", kPage, {}, ServedOn::browser},
    Domain{"Emulation", kEmulation, {}, ServedOn::browser},
    Domain{"Runtime", kRuntime, {}, ServedOn::browser},
    Domain{"Audits", kEnableOnly, {}, ServedOn::browser},
    Domain{"Log", kEnableOnly, {}, ServedOn::browser},
    Domain{"Performance", kEnableOnly, {}, ServedOn::browser},
};

}  // namespace
}  // namespace browser

std::span<const Domain> browser_domains() { return browser::kDomains; }

}  // namespace stackwire::cdp
