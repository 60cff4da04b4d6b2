#include "profile/formats/trace/annotations.h"

#include "profile/formats/reading/parsing.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {

void TraceAnnotations::read_identity(Identity& identity, std::string_view key, json::Value value) {
  if (key == "name" && !identity.real_id) identity.name = json::text(value).value_or("");
  if (key != "stackwire") return;
  json::for_each_field(value, [&](std::string_view field, json::Value ours) {
    if (field == "id") identity.real_id = json::identifier(ours);
    if (field == "name") identity.name = json::text(ours).value_or("");
    if (field == "watchedStart") identity.watched_start = json::microseconds(ours);
    if (field == "watchedEnd") identity.watched_end = json::microseconds(ours);
  });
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
    if (field == "stackwire") read_header(header);
  });
}

void TraceAnnotations::read_header(json::Value header) {
  json::for_each_field(header, [&](std::string_view key, json::Value value) {
    if (key == "timeOrigin") origin_ = json::microseconds(value).value_or(Duration{});
    if (key == "end") end_ = json::microseconds(value);
    if (key == "clock") {
      builder_.set_clock(parse_clock(json::text(value).value_or("")).value_or(Clock::own));
    } else if (key == "losses") {
      json::for_each_field(value, [&](std::string_view cause, json::Value count) {
        builder_.lose(cause, json::identifier(count).value_or(0));
      });
    } else if (key == "warnings") {
      json::for_each_item(value, [&](json::Value warning) {
        if (const auto sentence = json::text(warning)) builder_.warn(*sentence);
      });
    } else if (key == "version") {
      check_version(builder_, "stackwire trace", json::integer(value).value_or(0), kTraceVersion);
    }
  });
}

void TraceAnnotations::read_thread_waits(const TraceEvent& event, std::string_view key,
                                         json::Value value) {
  if (key != "stackwire") return;
  std::string_view kinds;
  std::vector<Timestamp> edges;
  json::for_each_field(value, [&](std::string_view field, json::Value ours) {
    if (field == "kinds") kinds = json::text(ours).value_or("");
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
  std::vector<Wait>& waits = waits_[{event.pid, event.tid}];
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    waits.push_back({{edges[2 * i], edges[2 * i + 1]},
                     kinds[i] == 'p' ? WaitKind::preempted : WaitKind::blocked});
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

void TraceAnnotations::apply() {
  if (start_) builder_.cover({time(*start_), time(end_.value_or(*start_))});
  // Chrome names every thread of the browser, but stackwire only those that were in the profile.
  for (const std::int64_t pid : process_order_) process(pid);
  for (const auto& [pid, tid] : thread_order_) {
    const ThreadIndex index = thread(pid, tid, Pacing::stated);
    const Identity& identity = thread_identities_[{pid, tid}];
    if (identity.watched_start && identity.watched_end) {
      builder_.watch(index, {time(*identity.watched_start), time(*identity.watched_end)});
    }
  }
  for (Bar& bar : bars_) add_bar(bar);
  for (const auto& [key, waits] : waits_) {
    const ThreadIndex index = thread(key.first, key.second, Pacing::stated);
    for (const auto& [range, kind] : waits) {
      builder_.add_wait(index, {{range.start + origin_, range.end + origin_}, kind});
    }
  }
}

}  // namespace stackwire
