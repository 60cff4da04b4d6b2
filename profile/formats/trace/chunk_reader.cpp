#include "profile/formats/trace/chunk_reader.h"

#include <algorithm>

#include "profile/formats/cpuprofile/v8_nodes.h"

namespace stackwire {
namespace {

/// Replaces a node id that is not a number, so that later samples stay aligned with their deltas.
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

void ChunkReader::read_chunk(json::Value data, Duration event_time, ProfileBuilder& builder) {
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

void ChunkReader::read_ours(json::Value ours, Chunk& chunk, ProfileBuilder& builder) {
  ours_ = true;
  const auto sample_count = [](json::Value value) { return json::identifier(value).value_or(1); };
  const auto tag = [](json::Value value) { return json::text(value).value_or(""); };
  const auto number = [](json::Value value) { return json::integer(value).value_or(kNoValue); };
  json::for_each_field(ours, [&](std::string_view key, json::Value value) {
    if (key == "hiddenNodes") read_v8_nodes(value, nodes_, builder);
    if (key == "weights") read_runs(value, chunk.counts, sample_count);
    if (key == "repaired") read_runs(value, chunk.repaired, json::is_true);
    if (key == "values") read_runs(value, chunk.values, number);
    if (key == "labels") read_runs(value, chunk.label_sets, number);
    if (key == "stacks") chunk.stacks = read_integers(value);
    for (std::size_t i = 0; i < kChunkTagKeys.size(); ++i) {
      if (key == kChunkTagKeys.at(i).first) read_runs(value, chunk.tags.at(i), tag);
    }
    if (key != "fillers") return;
    json::for_each_item(value, [&](json::Value filler) {
      if (const auto entry = json::identifier(filler)) chunk.fillers.push_back(*entry);
    });
  });
}

std::size_t ChunkReader::entries() const {
  std::size_t count = 0;
  for (const Chunk& chunk : chunks_) count += chunk.deltas.size();
  return count;
}

/// The tables have more detail than the chunk's nodes and tags, which are used only if the tables
/// are missing.
Sample ChunkReader::sample_at(Chunk& chunk, std::size_t entry, ProfileBuilder& builder,
                              const TraceTableReader& tables) {
  static const std::string kNoTag;
  Sample sample{.count = chunk.counts.next(1),
                .value = chunk.values.next(kNoValue),
                .repaired = chunk.repaired.next(false)};
  for (std::size_t i = 0; i < kChunkTagKeys.size(); ++i) {
    const std::string& tag = chunk.tags.at(i).next(kNoTag);
    if (!tag.empty())
      sample.labels = builder.with_label(sample.labels, kChunkTagKeys.at(i).second, tag);
  }
  sample.labels = tables.label_set(chunk.label_sets.next(-1)).value_or(sample.labels);

  std::optional<StackId> stack;
  if (chunk.stacks_used < chunk.stacks.size())
    stack = tables.stack(chunk.stacks[chunk.stacks_used++]);
  if (!stack) {
    stack = nodes_.stack_of(chunk.nodes[entry], builder);
    if (stack && entry < chunk.lines.size()) stack = builder.at_line(*stack, chunk.lines[entry]);
  }
  if (!stack) {
    builder.lose(loss::kUnknownNode);
    return {.count = 0};  // Its time is idle, not the previous sample's.
  }
  sample.stack = *stack;
  return sample;
}

void ChunkReader::move_into(ProfileBuilder& builder, const TraceTableReader& tables,
                            const Destination& to) {
  const auto count = static_cast<std::int64_t>(entries());
  std::ranges::stable_sort(chunks_, {}, &Chunk::event_time);
  Timestamp time = to.start;
  std::optional<Sample> open;
  const auto close = [&] {
    if (!open) return;
    open->duration = std::max(time - open->time, Duration{});
    builder.add_sample(to.thread, to.metric, *std::exchange(open, std::nullopt));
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
      open = sample_at(chunk, entry, builder, tables);
      open->time = time;
    }
    chunk = {};
  }
  close();
  if (to.followed && count > 0) {
    builder.add_sample(to.thread, to.metric,
                       {.time = time + (time - to.start) / count, .count = 0});
  }
}

}  // namespace stackwire
