// Writes a profile's trace events with stackwire's writer, and with a JSON tree for each chunk.
// Prints the median seconds of each: write_events FILE
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "profile/formats/formats.h"
#include "profile/formats/trace/trace.h"
#include "server/system/read_file.h"

namespace stackwire {
namespace {

using nlohmann::json;

json node_of(const Profile& profile, StackId stack) {
  const Function& frame = profile[profile.function_of(stack)];
  return {{"id", index_of(stack) + 1},
          {"parent", index_of(profile[stack].caller) + 1},
          {"callFrame",
           {{"functionName", frame.name},
            {"url", frame.url},
            {"scriptId", frame.script_id},
            {"lineNumber", frame.line},
            {"columnNumber", frame.column},
            {"codeType", "JS"}}}};
}

/// It leaves out the idle entries and the keys that let a trace be read back.
std::size_t write_with_trees(const Profile& profile) {
  constexpr std::size_t kChunkSamples = 10'000;
  std::size_t bytes = 0;
  for (const Thread& thread : profile.threads) {
    std::vector<bool> sent(profile.stacks.size());
    std::int64_t time = 0;
    for (std::size_t first = 0; first < thread.samples({}).size(); first += kChunkSamples) {
      json event = {{"name", "ProfileChunk"}, {"ph", "P"}, {"pid", 1}, {"tid", thread.tid}};
      json& data = event["args"]["data"];
      json& nodes = data["cpuProfile"]["nodes"];
      json& samples = data["cpuProfile"]["samples"];
      json& deltas = data["timeDeltas"];
      for (std::size_t i = first; i < std::min(first + kChunkSamples, thread.samples({}).size());
           ++i) {
        const Sample sample = thread.samples({})[i];
        for (StackId stack = sample.stack; stack != StackId::idle && !sent[index_of(stack)];
             stack = profile[stack].caller) {
          sent[index_of(stack)] = true;
          nodes.push_back(node_of(profile, stack));
        }
        const std::int64_t next = to_microseconds(sample.time.time_since_epoch());
        samples.push_back(index_of(sample.stack) + 1);
        deltas.push_back(next - std::exchange(time, next));
      }
      bytes += event.dump().size();
    }
  }
  return bytes;
}

std::size_t write_as_stackwire(const std::shared_ptr<const Profile>& profile) {
  std::size_t bytes = 0;
  for (OutputGenerator pieces = write_devtools_trace(*profile); const auto piece = pieces.next();) {
    bytes += piece->size();
  }
  return bytes;
}

}  // namespace
}  // namespace stackwire

int main(int /*argc*/, char** argv) {
  using namespace stackwire;
  const auto profile = std::make_shared<const Profile>(read_profile(argv[1], read_file(argv[1])));
  std::array<std::array<double, 9>, 2> seconds{};
  for (std::size_t turn = 0; turn < 2 * seconds[0].size(); ++turn) {
    const Timestamp start = monotonic_now();
    if ((turn % 2 == 0 ? write_as_stackwire(profile) : write_with_trees(*profile)) == 0) return 1;
    seconds.at(turn % 2).at(turn / 2) =
        std::chrono::duration<double>(monotonic_now() - start).count();
  }
  for (auto& runs : seconds) std::ranges::sort(runs);
  fmt::print("[{}, {}]\n", seconds[0][4], seconds[1][4]);
}
