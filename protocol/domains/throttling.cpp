// stackwire slows nothing down. DevTools ignores an error from these methods and labels the
// recording as throttled anyway, so the request is noted and the next recording is refused.
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace throttling {
namespace {

constexpr const char* kCpuRefusal =
    "stackwire cannot slow a program down. Set CPU throttling to \"No throttling\", and record "
    "again.";
constexpr const char* kNetworkRefusal =
    "stackwire cannot slow a program's network down. Set network throttling to \"No throttling\", "
    "and record again.";

ResultText note(MethodCall& call, bool& is_throttled, bool is_wanted, const char* refusal) {
  if (!std::exchange(is_throttled, is_wanted) && is_wanted) say_in_console(call, "error", refusal);
  if (is_wanted) throw ProtocolError(ErrorCode::server_error, refusal);
  return kDone;
}

ResultText set_cpu_throttling_rate(MethodCall& call) {
  return note(call, call.client.page.wants_slow_cpu,
              call.params.required(&Params::number, "rate") > 1, kCpuRefusal);
}

ResultText set_network_conditions(MethodCall& call) {
  const auto is_set = [&](std::string_view key) { return call.params.number(key).value_or(0) > 0; };
  return note(call, call.client.page.wants_slow_network,
              call.params.flag("offline").value_or(false) || is_set("latency") ||
                  is_set("downloadThroughput") || is_set("uploadThroughput"),
              kNetworkRefusal);
}

constexpr std::array kEmulation = {Method{"setCPUThrottlingRate", set_cpu_throttling_rate}};
constexpr std::array kNetwork = {Method{"emulateNetworkConditions", set_network_conditions},
                                 Method{"overrideNetworkState", set_network_conditions}};

}  // namespace
}  // namespace throttling

constinit const Domain kEmulationDomain{"Emulation", throttling::kEmulation, {}, ServedOn::page};
constinit const Domain kNetworkDomain{"Network", throttling::kNetwork, {}, ServedOn::page};

void check_not_throttled(const PageState& page) {
  if (page.wants_slow_cpu) throw ProtocolError(ErrorCode::server_error, throttling::kCpuRefusal);
  if (page.wants_slow_network)
    throw ProtocolError(ErrorCode::server_error, throttling::kNetworkRefusal);
}

}  // namespace stackwire::cdp
