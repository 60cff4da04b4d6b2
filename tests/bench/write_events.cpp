// Writes a profile's trace events with stackwire's writer, and with a JSON tree for each chunk.
// Then prints its samples' node ids with `append_numbers`, and with `std::to_chars`. The output is
// the median seconds of each of the four: write_events FILE
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <nlohmann/json.hpp>

#include "profile/base/json_text.h"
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

std::size_t print_with_to_chars(std::span<const std::int64_t> numbers, std::string& text) {
  constexpr std::size_t kLongestNumber = 20;
  char* out = text.data();
  for (const std::int64_t number : numbers) {
    out = std::to_chars(out, out + kLongestNumber, number).ptr;
    *out++ = ',';
  }
  return out - text.data();
}

}  // namespace
}  // namespace stackwire

int main(int /*argc*/, char** argv) {
  using namespace stackwire;
  const auto profile = std::make_shared<const Profile>(read_profile(argv[1], read_file(argv[1])));
  std::vector<std::int64_t> ids;
  for (const Sample sample : profile->threads.at(0).samples({}))
    ids.push_back(index_of(sample.stack));
  std::string text(ids.size() * 21, ' ');
  std::string appended = text;
  const std::array<std::function<std::size_t()>, 4> contenders = {
      [&] { return write_as_stackwire(profile); }, [&] { return write_with_trees(*profile); },
      [&] {
        appended.clear();
        append_numbers(appended, ids);
        return appended.size();
      },
      [&] { return print_with_to_chars(ids, text); }};
  std::array<std::array<double, 9>, contenders.size()> seconds{};
  for (std::size_t run = 0; run < seconds[0].size(); ++run) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      const Timestamp start = monotonic_now();
      if (contenders.at(i)() == 0) return 1;
      seconds.at(i).at(run) = std::chrono::duration<double>(monotonic_now() - start).count();
    }
  }
  for (auto& runs : seconds) std::ranges::sort(runs);
  fmt::print("[{}, {}, {}, {}]\n", seconds[0][4], seconds[1][4], seconds[2][4], seconds[3][4]);
}
