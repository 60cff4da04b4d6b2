#include "server/sources/dart/vm_settings.h"

#include <algorithm>

namespace stackwire::remote {

void VmSettings::plan(Rpc& rpc, Duration interval, Timestamp deadline) {
  std::map<std::string, std::string> flags;
  const Json listed = rpc.call("getFlagList", Json::object(), deadline).body();
  for (const Json& flag : listed.at("flags"))
    flags[flag.at("name")] = flag.value("valueAsString", "");

  steps_.clear();
  undo_.clear();
  const auto change = [&](std::string_view method, const Json& wanted, const Json& present) {
    if (wanted == present) return;
    steps_.push_back({{"method", method}, {"params", wanted}});
    undo_.insert(undo_.begin(), Json{{"method", method}, {"params", present}});
  };
  const auto set = [&](const std::string& name, const std::string& value) {
    change("setFlag", {{"name", name}, {"value", value}}, {{"name", name}, {"value", flags[name]}});
  };
  set("profile_period", std::to_string(to_microseconds(interval)));
  set("profiler", "true");
  // The VM discards an isolate's samples when it exits, so it must pause until they are fetched.
  pauses_for_us_ = flags["pause_isolates_on_exit"] != "true";
  set("pause_isolates_on_exit", "true");

  Json streams = rpc.call("getVMTimelineFlags", Json::object(), deadline)
                     .body()
                     .value("recordedStreams", Json::array());
  if (std::ranges::any_of(streams, [](const Json& stream) { return stream == "GC"; })) return;
  const Json present = {{"recordedStreams", streams}};
  streams.push_back("GC");
  change("setVMTimelineFlags", {{"recordedStreams", streams}}, present);
}

void VmSettings::apply(Rpc& rpc, Timestamp deadline) {
  for (const Json& step : steps_) {
    const Json& params = step.at("params");
    const RpcMessage reply = rpc.call(step.at("method").get<std::string>(), params, deadline);
    // A flag that cannot be changed gives a result of the type Error.
    if (params.value("name", "") == "profiler" && reply.body().value("type", "") != "Success")
      throw Refused("its profiler cannot be switched on");
  }
}

void VmSettings::restore(Rpc& rpc) {
  for (const Json& step : std::exchange(undo_, {}))
    rpc.send(step.at("method").get<std::string>(), step.at("params"), [](const RpcMessage&) {});
}

}  // namespace stackwire::remote
