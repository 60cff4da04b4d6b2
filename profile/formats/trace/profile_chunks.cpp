#include "profile/formats/trace/profile_chunks.h"

#include <algorithm>

#include "profile/formats/cpuprofile/v8_nodes.h"

namespace stackwire {
namespace {

/// Stands in for a node id that is no number, so that later samples keep their deltas.
constexpr std::int64_t kNoNode = std::numeric_limits<std::int64_t>::min();

void read_runs(json::Value pairs, auto& field, const auto& read_value) {
  json::for_each_item(pairs, [&](json::Value pair) {
    auto& [value, count] = field.runs.emplace_back();
    bool first = true;
    json::for_each_item(pair, [&](json::Value item) {
      if (std::exchange(first, false)) {
        value = read_value(item);
      } else {
        count = json::identifier(item).value_or(0);
      }
    });
  });
}

}  // namespace

void ProfileChunks::read_chunk(json::Value data, Duration event_time, ProfileBuilder& builder) {
  Chunk& chunk = chunks_.emplace_back(Chunk{.event_time = event_time});
  json::for_each_field(data, [&](std::string_view key, json::Value value) {
    if (key == "cpuProfile") {
      json::for_each_field(value, [&](std::string_view part, json::Value list) {
        if (part == "nodes") read_v8_nodes(list, nodes_, builder);
        if (part != "samples") return;
        json::for_each_item(list, [&](json::Value node) {
          chunk.nodes.push_back(json::integer(node).value_or(kNoNode));
        });
      });
    } else if (key == "timeDeltas") {
      json::for_each_item(value, [&](json::Value item) {
        const std::optional<Duration> delta = json::microseconds(item);
        if (!delta) builder.lose(loss::kBadTime);
        chunk.deltas.push_back(delta.value_or(Duration{}));
      });
    } else if (key == "lines") {
      json::for_each_item(value, [&](json::Value line) {
        chunk.lines.push_back(static_cast<std::uint32_t>(std::max(json::int32_or(line, 0), 0)));
      });
    } else if (key == "stackwire") {
      read_ours(value, chunk, builder);
    }
  });
  if (chunk.nodes.size() > chunk.deltas.size()) {
    builder.lose(loss::kBadRecord, chunk.nodes.size() - chunk.deltas.size());
  }
  chunk.nodes.resize(chunk.deltas.size(), kNoNode);
}

void ProfileChunks::read_ours(json::Value ours, Chunk& chunk, ProfileBuilder& builder) {
  ours_ = true;
  const auto weight = [](json::Value value) { return json::identifier(value).value_or(1); };
  const auto tag = [&](json::Value value) { return builder.tag(json::text(value).value_or("")); };
  json::for_each_field(ours, [&](std::string_view key, json::Value value) {
    if (key == "hiddenNodes") read_v8_nodes(value, nodes_, builder);
    if (key == "weights") read_runs(value, chunk.weights, weight);
    if (key == "repaired") read_runs(value, chunk.repaired, json::is_true);
    if (key == "vmTags") read_runs(value, chunk.vm_tags, tag);
    if (key == "userTags") read_runs(value, chunk.user_tags, tag);
    if (key == "fibers") read_runs(value, chunk.fibers, tag);
    if (key != "fillers") return;
    json::for_each_item(value, [&](json::Value filler) {
      if (const auto entry = json::identifier(filler)) chunk.fillers.push_back(*entry);
    });
  });
}

std::size_t ProfileChunks::entries() const {
  std::size_t count = 0;
  for (const Chunk& chunk : chunks_) count += chunk.deltas.size();
  return count;
}

Sample ProfileChunks::sample_at(Chunk& chunk, std::size_t entry, ProfileBuilder& builder) {
  Sample sample{.weight = chunk.weights.next(1),
                .line = entry < chunk.lines.size() ? chunk.lines[entry] : 0,
                .vm_tag = chunk.vm_tags.next(TagId::none),
                .user_tag = chunk.user_tags.next(TagId::none),
                .fiber = chunk.fibers.next(TagId::none),
                .repaired = chunk.repaired.next(false)};
  const std::optional<StackId> stack = nodes_.stack_of(chunk.nodes[entry], builder);
  if (!stack) {
    builder.lose(loss::kUnknownNode);
    return {.weight = 0};  // Its time is idle, not the previous sample's.
  }
  sample.stack = *stack;
  return sample;
}

void ProfileChunks::move_into(ProfileBuilder& builder, ThreadIndex thread, Timestamp start,
                              bool followed) {
  const auto count = static_cast<std::int64_t>(entries());
  std::ranges::stable_sort(chunks_, {}, &Chunk::event_time);
  Timestamp time = start;
  std::optional<Sample> open;
  const auto close = [&] {
    if (!open) return;
    open->duration = std::max(time - open->time, Duration{});
    builder.add_sample(thread, *std::exchange(open, std::nullopt));
  };
  for (Chunk& chunk : chunks_) {
    auto filler = chunk.fillers.begin();
    for (std::size_t entry = 0; entry < chunk.deltas.size(); ++entry) {
      // V8's deltas can be negative. They are summed as they are, and the samples sorted later.
      time = std::clamp(time + chunk.deltas[entry], Timestamp(-kMaxTime), Timestamp(kMaxTime));
      close();
      if (filler != chunk.fillers.end() && *filler == entry) {
        ++filler;
        continue;
      }
      open = sample_at(chunk, entry, builder);
      open->time = time;
    }
    chunk = {};
  }
  close();
  if (followed && count > 0) {
    builder.add_sample(thread, {.time = time + (time - start) / count, .weight = 0});
  }
}

}  // namespace stackwire
