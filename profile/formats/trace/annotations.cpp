#include "profile/formats/trace/annotations.h"

#include "profile/formats/input/parsing.h"
#include "profile/formats/trace/blocks.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {

void TraceAnnotations::read_identity(Identity& identity, std::string_view key, json::Value value) {
  if (key == "name" && !identity.real_id) identity.name = json::text(value).value_or("");
  if (key != "stackwire") return;
  json::for_each_field(value, [&](std::string_view field, json::Value ours) {
    if (field == "id") identity.real_id = json::identifier(ours);
    if (field == "name") identity.name = json::text(ours).value_or("");
    if (field == "subject") identity.subject = json::text(ours).value_or("");
    if (field == "cgroup") identity.cgroup = json::text(ours).value_or("");
    if (field == "watchedStart") identity.watched_start = json::microseconds(ours);
    if (field == "watchedEnd") identity.watched_end = json::microseconds(ours);
    if (field == "stopped") identity.stopped = json::microseconds(ours).value_or(Duration{});
  });
}

void TraceAnnotations::number_text_ids(TraceEvent& event) {
  const auto number_of = [this](std::string_view text) {
    constexpr std::int64_t kAboveRealIds = 1'000'000'000;
    const auto known = text_ids_.find(text);
    if (known != text_ids_.end()) return known->second;
    return text_ids_.emplace(text, kAboveRealIds + std::ssize(text_ids_)).first->second;
  };
  if (!event.pid_text.empty()) {
    event.pid = number_of(event.pid_text);
    std::string& name = process_identities_[event.pid].name;
    if (name.empty()) name = event.pid_text;
  }
  if (!event.tid_text.empty()) {
    event.tid = number_of(event.tid_text);
    std::string& name = thread_identities_[{event.pid, event.tid}].name;
    if (name.empty()) name = event.tid_text;
  }
}

void TraceAnnotations::read_process_name(const TraceEvent& event, std::string_view key,
                                         json::Value value) {
  read_identity(process_identities_[event.pid], key, value);
  if (key == "stackwire") process_order_.push_back(event.pid);
}

void TraceAnnotations::read_thread_name(const TraceEvent& event, std::string_view key,
                                        json::Value value) {
  read_identity(thread_identities_[{event.pid, event.tid}], key, value);
  if (key == "stackwire") thread_order_.emplace_back(event.pid, event.tid);
}

void TraceAnnotations::read_tracing_started(const TraceEvent& event, std::string_view key,
                                            json::Value value) {
  start_ = event.time;
  if (key != "data") return;
  json::for_each_field(value, [&](std::string_view field, json::Value header) {
    if (field == "stackwire") header_ = read_trace_header(header, builder_);
  });
}

void TraceAnnotations::read_thread_samples(const TraceEvent& event, std::string_view key,
                                           json::Value value) {
  if (key != "stackwire") return;
  StoredSamples& stored = samples_.emplace_back(StoredSamples{{event.pid, event.tid}});
  json::for_each_field(value, [&](std::string_view field, json::Value ours) {
    if (field == "metric") stored.metric = json::integer(ours).value_or(0);
    if (field == "samples") stored.rows = read_integers(ours);
  });
}

void TraceAnnotations::read_thread_blocks(const TraceEvent& event, std::string_view key,
                                          json::Value value) {
  if (key == "stackwire")
    blocks_.emplace_back(ThreadKey{event.pid, event.tid}, read_integers(value));
}

void TraceAnnotations::read_counter(const TraceEvent& event, std::string_view key,
                                    json::Value value) {
  const std::optional<Unit> unit = parse_unit(key);
  const std::optional<std::int64_t> reading = json::integer(value);
  if (!unit || !reading || !event.time) {
    builder_.lose(loss::kBadRecord);
    return;
  }
  counters_[{event.pid, std::string(event.name), *unit}].push_back(
      {Timestamp(*event.time), *reading});
}

void TraceAnnotations::read_thread_waits(const TraceEvent& event, std::string_view key,
                                         json::Value value) {
  if (key != "stackwire") return;
  std::string_view kinds;
  std::vector<Timestamp> edges;
  std::vector<std::int64_t> stacks;
  std::vector<std::int64_t> labels;
  std::vector<std::int64_t> enders;
  std::vector<std::int64_t> counts;
  std::vector<std::int64_t> unconfirmed;
  json::for_each_field(value, [&](std::string_view field, json::Value ours) {
    if (field == "kinds") kinds = json::text(ours).value_or("");
    if (field == "stacks") stacks = read_integers(ours);
    if (field == "labels") labels = read_integers(ours);
    if (field == "endedBy") enders = read_integers(ours);
    if (field == "counts") counts = read_integers(ours);
    if (field == "unconfirmed") unconfirmed = read_integers(ours);
    if (field != "steps") return;
    Duration time{};
    json::for_each_item(ours, [&](json::Value step) {
      time = std::clamp(time + json::microseconds(step).value_or(Duration{}), -kMaxTime, kMaxTime);
      edges.emplace_back(time);
    });
  });
  if (edges.size() != 2 * kinds.size()) {
    builder_.lose(loss::kBadRecord);
    return;
  }
  for (auto* column : {&stacks, &labels, &enders, &unconfirmed}) column->resize(kinds.size());
  counts.resize(kinds.size(), 1);
  std::vector<StoredWait>& waits = waits_[{event.pid, event.tid}];
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    waits.push_back({{edges[2 * i], edges[2 * i + 1]},
                     kinds[i] == 'p' ? WaitKind::preempted : WaitKind::blocked,
                     stacks[i],
                     labels[i],
                     enders[i],
                     counts[i],
                     kinds[i] == 'e',
                     unconfirmed[i]});
  }
}

void TraceAnnotations::read_time_stamp(std::string_view key, json::Value value) {
  if (key != "data") return;
  Bar bar;
  json::for_each_field(value, [&](std::string_view field, json::Value data) {
    if (field == "name") bar.name = json::text(data).value_or("");
    if (field == "start") bar.start = json::microseconds(data).value_or(Duration{});
    if (field == "end") bar.end = json::microseconds(data).value_or(Duration{});
    if (field != "stackwire") return;
    std::optional<std::int64_t> pid;
    std::optional<std::uint64_t> tid;
    json::for_each_field(data, [&](std::string_view part, json::Value ours) {
      if (part == "marker") bar.marker_track = json::text(ours);
      if (part == "pid") pid = json::integer(ours);
      if (part == "tid") tid = json::identifier(ours);
    });
    if (pid && tid) bar.thread = {*pid, *tid};
  });
  if (bar.marker_track) bars_.push_back(std::move(bar));
}

ProcessIndex TraceAnnotations::process(std::int64_t pid) {
  const auto [entry, added] = processes_.try_emplace(pid);
  if (added) {
    const Identity& identity = process_identities_[pid];
    entry->second = builder_.add_process(static_cast<std::int64_t>(identity.real_id.value_or(pid)));
    builder_.set_name(entry->second, identity.name);
    builder_.set_subject(entry->second, identity.subject);
    builder_.set_cgroup(entry->second, identity.cgroup);
  }
  return entry->second;
}

ThreadIndex TraceAnnotations::thread(std::int64_t pid, std::uint64_t tid, Pacing pacing) {
  const Identity& identity = thread_identities_[{pid, tid}];
  const ThreadIndex index = builder_.thread(process(pid), identity.real_id.value_or(tid), pacing);
  builder_.set_name(index, identity.name);
  return index;
}

void TraceAnnotations::add_bar(Bar& bar) {
  const TimeRange range{time(bar.start), time(bar.end)};
  std::optional<ThreadIndex> owner;
  if (bar.thread) owner = thread(bar.thread->first, bar.thread->second, Pacing::stated);
  builder_.add_marker({std::move(bar.name), *bar.marker_track, range, owner});
}

MetricId TraceAnnotations::metric(std::int64_t number) {
  const auto index = static_cast<std::size_t>(number);
  return index < header_.metrics.size() ? header_.metrics[index] : builder_.usual_metric();
}

void TraceAnnotations::add_samples(const StoredSamples& stored, const TraceTableReader& tables) {
  const ThreadIndex index = thread(stored.thread.first, stored.thread.second, Pacing::stated);
  const MetricId id = metric(stored.metric);
  Duration start{};
  for (std::span row = stored.rows; row.size() >= kNumbersInSample;
       row = row.subspan(kNumbersInSample)) {
    start = std::clamp(start + stored_length(row[0]), -kMaxTime, kMaxTime);
    const std::optional<StackId> stack = tables.stack(row[2]);
    if (!stack) {
      builder_.lose(loss::kUnknownNode);
      continue;
    }
    builder_.add_sample(
        index, id,
        {.time = time(start),
         .stack = *stack,
         .duration = builder_.draft()[id].is_time() ? stored_length(row[1]) : Duration{},
         .count = static_cast<std::uint64_t>(row[3]),
         .value = row[4],
         .labels = tables.label_set(row[5]).value_or(LabelSetId::none),
         .repaired = row[6] != 0});
  }
}

void TraceAnnotations::add_waits(const TraceTableReader& tables) {
  std::map<std::uint64_t, ThreadIndex> thread_of_tid;
  for (const auto& [pid, tid] : thread_order_)
    thread_of_tid[tid] = thread(pid, tid, Pacing::stated);
  for (const auto& [key, waits] : waits_) {
    const ThreadIndex index = thread(key.first, key.second, Pacing::stated);
    for (const StoredWait& stored : waits) {
      Wait wait{.time = {stored.time.start + header_.origin, stored.time.end + header_.origin},
                .kind = stored.kind,
                .stack = tables.stack(stored.stack).value_or(StackId::idle),
                .labels = tables.label_set(stored.labels).value_or(LabelSetId::none),
                .count = static_cast<std::uint32_t>(
                    std::clamp<std::int64_t>(stored.count, 0, UINT32_MAX)),
                .is_estimated = stored.is_estimated,
                .unconfirmed = std::chrono::microseconds(
                    std::clamp<std::int64_t>(stored.unconfirmed_us, 0, kMaxTime.count() / 1000))};
      wait.unconfirmed = std::min(wait.unconfirmed, std::max(wait.time.length(), Duration{}));
      const auto ender = thread_of_tid.find(static_cast<std::uint64_t>(stored.ended_by));
      if (ender != thread_of_tid.end()) wait.ended_by = ender->second;
      builder_.add_wait(index, wait);
    }
  }
}

void TraceAnnotations::apply(const TraceTableReader& tables) {
  if (start_) builder_.cover({time(*start_), time(header_.end.value_or(*start_))});
  // Chrome names every thread of the browser, but stackwire only those that were in the profile.
  for (const std::int64_t pid : process_order_) process(pid);
  for (const auto& [pid, tid] : thread_order_) {
    const ThreadIndex index = thread(pid, tid, Pacing::stated);
    const Identity& identity = thread_identities_[{pid, tid}];
    if (identity.watched_start && identity.watched_end) {
      builder_.watch(index, {time(*identity.watched_start), time(*identity.watched_end)},
                     identity.stopped);
    }
  }
  for (Bar& bar : bars_) add_bar(bar);
  add_waits(tables);
  for (const StoredSamples& stored : std::exchange(samples_, {})) add_samples(stored, tables);
  for (const auto& [key, rows] : std::exchange(blocks_, {})) {
    add_stored_blocks(rows, header_.origin, tables, thread(key.first, key.second, Pacing::stated),
                      builder_);
  }
  for (auto& [key, readings] : counters_) {
    for (Counter::Reading& reading : readings) reading.time += header_.origin;
    const auto& [pid, name, unit] = key;
    builder_.add_counter({process(pid), name, unit, std::move(readings)});
  }
}

}  // namespace stackwire
