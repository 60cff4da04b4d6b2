#include <ranges>

#include "profile/base/text.h"
#include "profile/formats/cpuprofile/cpuprofile.h"
#include "profile/formats/cpuprofile/v8_profile.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/to_samples/end_to_end.h"

namespace stackwire {
namespace {

/// `node --cpu-prof` has the ids only in the name: CPU.DATE.TIME.PID.THREAD.SEQUENCE.cpuprofile.
/// With `--heap-prof`, the name starts with Heap.
ThreadIdentity node_identity(std::string_view path) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(file_name(path), '.')) {
    parts.emplace_back(part.begin(), part.end());
  }
  if (parts.size() < 6 || (parts[0] != "CPU" && parts[0] != "Heap")) return {};
  const auto pid = parse_number<std::int64_t>(parts[3]);
  const auto thread = parse_number<std::uint64_t>(parts[4]);
  if (!pid || !thread) return {};
  return {pid, thread, "node", *thread == 0 ? "main" : "worker " + std::string(parts[4])};
}

/// How many sampled allocations each node has. Early versions of V8 do not list them.
using AllocationCounts = boost::unordered_flat_map<std::int64_t, std::uint64_t>;

void count_allocations(json::Value samples, AllocationCounts& counts) {
  json::for_each_item(samples, [&](json::Value sample) {
    json::with_field(sample, "nodeId", [&](json::Value node) {
      if (const auto id = json::integer(node)) ++counts[*id];
    });
  });
}

void add_heap_nodes(const std::vector<V8TreeNode>& nodes, const AllocationCounts& counts,
                    MetricId metric, ThreadIndex thread, ProfileBuilder& builder) {
  EndToEnd layout(builder);
  std::vector<StackId> stacks;
  for (const V8TreeNode& node : nodes) {
    StackId stack = node.parent ? stacks[*node.parent] : StackId::idle;
    if (const auto function = node.call.intern(builder)) stack = builder.stack(stack, *function);
    stacks.push_back(stack);
    if (node.self_size <= 0) continue;
    if (stack == StackId::idle) stack = builder.stack(stack, builder.function(kNoStackFunction));
    const auto counted = node.id ? counts.find(*node.id) : counts.end();
    layout.add_value(thread, metric,
                     {.stack = stack,
                      .count = counted == counts.end() ? 1 : counted->second,
                      .value = node.self_size});
  }
}

}  // namespace

bool is_heap_profile(Input& input) {
  if (!input.has_key("head") || input.has_key("startTime")) return false;
  bool has_size = false;
  json::read(input, [&](json::Value root) {
    json::with_field(root, "head", [&](json::Value head) {
      json::with_field(head, "selfSize", [&](json::Value) { has_size = true; });
    });
  });
  return has_size;
}

void read_heap_profile(Input& input, ProfileBuilder& builder) {
  json::read(input, [&](json::Value root) {
    std::vector<V8TreeNode> nodes;
    AllocationCounts counts;
    Metric metric{std::string(kInuseSpaceMetric), Unit::bytes};
    json::for_each_field(root, [&](std::string_view key, json::Value value) {
      if (key == "head") nodes = flatten_v8_tree(value);
      if (key == "samples") count_allocations(value, counts);
      if (key != "stackwireMetric") return;
      if (const auto name = json::text(value); name && !name->empty()) metric.name = *name;
    });
    add_heap_nodes(nodes, counts, builder.metric(metric),
                   identified_thread(builder, input.options().identity, node_identity(input.name()),
                                     Pacing::stated),
                   builder);
  });
}

bool is_cpuprofile(Input& input) {
  const bool has_tree = input.has_key("nodes") || input.has_key("head");
  return has_tree && (input.has_key("samples") || input.has_key("startTime"));
}

void read_cpuprofile(Input& input, ProfileBuilder& builder) {
  builder.set_usual_time(kWallMetric);
  builder.set_clock(Clock::monotonic);
  V8Profile profile(input, builder);
  if (const std::optional<SampleLists> lists = find_sample_lists(input.data())) {
    profile.read(*lists);
  } else {
    json::read(input, [&](json::Value root) { profile.read(root); });
  }
  input.close_json();
  profile.add_to(identified_thread(builder, input.options().identity, node_identity(input.name()),
                                   profile.pacing()));
}

}  // namespace stackwire
