#include <ranges>

#include "profile/base/text.h"
#include "profile/formats/cpuprofile/cpuprofile.h"
#include "profile/formats/cpuprofile/v8_profile.h"
#include "profile/formats/reading/parsing.h"

namespace stackwire {
namespace {

/// `node --cpu-prof` has the ids only in the name: CPU.DATE.TIME.PID.THREAD.SEQUENCE.cpuprofile.
ThreadIdentity node_identity(std::string_view path) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(file_name(path), '.')) {
    parts.emplace_back(part.begin(), part.end());
  }
  if (parts.size() < 6 || parts[0] != "CPU") return {};
  const auto pid = parse_number<std::int64_t>(parts[3]);
  const auto thread = parse_number<std::uint64_t>(parts[4]);
  if (!pid || !thread) return {};
  return {pid, thread, "node", *thread == 0 ? "main" : "worker " + std::string(parts[4])};
}

}  // namespace

bool is_cpuprofile(Input& input) {
  const bool has_tree = input.has_key("nodes") || input.has_key("head");
  return has_tree && (input.has_key("samples") || input.has_key("startTime"));
}

void read_cpuprofile(Input& input, ProfileBuilder& builder) {
  builder.set_clock(Clock::monotonic);
  V8Profile profile(input, builder);
  json::read(input, [&](json::Value root) { profile.read(root); });
  input.close_json();
  profile.add_to(identified_thread(builder, input.options().identity, node_identity(input.name()),
                                   profile.pacing()));
}

}  // namespace stackwire
