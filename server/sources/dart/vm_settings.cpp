#include "server/sources/dart/vm_settings.h"

#include <algorithm>
#include <ranges>

namespace stackwire::remote {

void VmSettings::apply(Rpc& rpc, Duration interval, Timestamp deadline) {
  std::map<std::string, std::string> flags;
  const Json listed = rpc.call("getFlagList", Json::object(), deadline).body();
  for (const Json& flag : listed.at("flags"))
    flags[flag.at("name")] = flag.value("valueAsString", "");

  const auto set = [&](const std::string& name, const std::string& value) {
    if (flags[name] == value) return true;
    undo_.push_back({"setFlag", {{"name", name}, {"value", flags[name]}}});
    // A flag that cannot be changed gives a result of the type Error.
    return rpc.call("setFlag", {{"name", name}, {"value", value}}, deadline)
               .body()
               .value("type", "") == "Success";
  };
  set("profile_period", std::to_string(to_microseconds(interval)));
  if (!set("profiler", "true")) throw Refused("its profiler cannot be switched on");
  // The VM discards an isolate's samples when it exits, so it must pause until they are fetched.
  pauses_for_us_ =
      flags["pause_isolates_on_exit"] != "true" && set("pause_isolates_on_exit", "true");

  Json streams = rpc.call("getVMTimelineFlags", Json::object(), deadline)
                     .body()
                     .value("recordedStreams", Json::array());
  if (std::ranges::any_of(streams, [](const Json& stream) { return stream == "GC"; })) return;
  undo_.push_back({"setVMTimelineFlags", {{"recordedStreams", streams}}});
  streams.push_back("GC");
  rpc.call("setVMTimelineFlags", {{"recordedStreams", streams}}, deadline);
}

void VmSettings::restore(Rpc& rpc) {
  const std::vector<Undo> undo = std::exchange(undo_, {});
  for (const Undo& step : std::views::reverse(undo)) {
    rpc.send(step.method, step.params, [](const RpcMessage&) {});
  }
}

}  // namespace stackwire::remote
