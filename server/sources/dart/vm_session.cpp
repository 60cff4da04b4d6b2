#include "server/sources/dart/vm_session.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "profile/base/text.h"
#include "profile/formats/input/parsing.h"
#include "server/sources/dart/vm_connection.h"

namespace stackwire::remote {
namespace {

constexpr DiagnosticKind kCollectionsNotShown{
    "collections_not_shown",
    "{}: garbage collections are not shown, because its timeline cannot be read."};

constexpr std::size_t kMaxIsolates = 1024;
constexpr int kClockReadings = 4;
constexpr std::array kVmStreams = {"Isolate", "Debug"};

/// The parameters that make `getCpuSamples` and `getVMTimeline` return everything from `origin` on,
/// inclusive.
Json time_since(Timestamp origin) {
  constexpr std::int64_t kForEverUs = 1'000'000'000'000'000;
  return {{"timeOriginMicros", to_microseconds(origin.time_since_epoch())},
          {"timeExtentMicros", kForEverUs}};
}

/// Whether the reply says that the isolate has gone. A reply with samples is far longer.
bool is_sentinel(const RpcMessage& reply) {
  constexpr std::size_t kLongestSentinel = 1024;
  return reply.text.data.size() < kLongestSentinel && reply.body().value("type", "") == "Sentinel";
}

}  // namespace

VmSession::VmSession(const Address& address, std::vector<std::string> user_tags, bool reads_heap,
                     PendingSamples& pending)
    : address_(address),
      rpc_(connect_to_vm(address)),
      user_tags_(std::move(user_tags)),
      reads_heap_(reads_heap),
      pending_(pending) {
  const Json vm = rpc_.call("getVM").body();
  if (vm.value("type", "") != "VM") throw Refused("it is not a Dart VM");
  pid_ = vm.value("pid", std::int64_t{0});
  const std::string script = vm.value("/isolateGroups/0/name"_json_pointer, "");
  if (!script.empty()) program_ += fmt::format(" {}", utf8_prefix(file_name(script), 80));
  rpc_.on_event([this](const RpcMessage& message) {
    if (sampling_ && message.method == "streamNotify") handle(message.body().at("event"));
  });
}

VmSession::~VmSession() {
  try {
    if (sampling_) release();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the VM has gone.
  }
  // This connection may be what has failed, and the replies to `release` are never read.
  if (watchdog_) watchdog_->let_it_clean_up();
}

Timestamp VmSession::read_clock(Timestamp deadline) {
  Timestamp time;
  for (int i = 0; i < kClockReadings; ++i) {
    const Timestamp asked = monotonic_now();
    const std::int64_t micros =
        rpc_.call("getVMTimelineMicros", Json::object(), deadline).body().at("timestamp");
    if (std::abs(static_cast<double>(micros)) > static_cast<double>(to_microseconds(kMaxTime))) {
      throw Error("it reported an invalid time");
    }
    time = Timestamp(std::chrono::microseconds(micros));
    pending_.clock().observe({time, time}, {asked, monotonic_now()});
  }
  return time;
}

void VmSession::start(Duration interval) {
  const Timestamp deadline = answer_deadline();
  interval_ = interval;
  since_ = read_clock(deadline);
  collections_ = CollectionFinder(since_);
  isolates_seen_ = 0;
  heaps_.clear();
  sampling_ = true;
  for (const char* stream : kVmStreams) rpc_.send("streamListen", {{"streamId", stream}});
  settings_.plan(rpc_, interval, deadline);
  watchdog_.emplace(address_, Json{{"runtime", "dart"},
                                   {"pid", pid_},
                                   {"undo", settings_.undo_steps()},
                                   {"pauses", settings_.pauses_for_us()}});
  settings_.apply(rpc_, deadline);
  const Json vm = rpc_.call("getVM", Json::object(), deadline).body();
  for (const Json& isolate : vm.at("isolates")) {
    add_isolate(isolate);
    // The flag `pause_isolates_on_exit` applies only to isolates that start from now on.
    if (settings_.pauses_for_us()) set_pause_on_exit(rpc_, isolate.at("id"), true);
  }
  fetched_ = monotonic_now();
}

void VmSession::add_isolate(const Json& reference) {
  const std::string id = reference.at("id");
  if (reference.value("isSystemIsolate", false) || isolates_.contains(id)) return;
  if (isolates_.size() >= kMaxIsolates) {
    pending_.lose(loss::kThreadNotSampled,
                  fmt::format("it has more than {} isolates", kMaxIsolates));
    return;
  }
  // An isolate moves between the VM's threads, so it gets a synthetic tid.
  ThreadIdentity identity{pid_, ++isolates_seen_, program_, reference.value("name", "")};
  const std::string group = reference.value("isolateGroupId", "");
  if (reads_heap_) heaps_.try_emplace(group, Heap{identity});
  isolates_.emplace(id, Isolate{{std::move(identity), since_}, group});
}

void VmSession::handle(const Json& event) {
  const std::string kind = event.value("kind", "");
  if (kind == "IsolateStart" || kind == "IsolateRunnable") add_isolate(event.at("isolate"));
  if (kind == "PauseExit") fetch(event.at("isolate").at("id"), /*exiting=*/true);
  if (kind != "IsolateExit") return;
  if (const auto isolate = isolates_.extract(event.at("isolate").at("id"))) {
    lose_last_samples(isolate.mapped());
    end_heap_unless_used(isolate.mapped().group);
  }
}

void VmSession::lose_last_samples(const Isolate& isolate) {
  pending_.lose(loss::kThreadNotSampled, isolate.samples.identity().thread_name +
                                             " ended before it could send its last samples");
}

void VmSession::fetch(const std::string& id, bool exiting) {
  const auto resume = [this, id, exiting] {
    if (exiting && settings_.pauses_for_us()) rpc_.send("resume", {{"isolateId", id}});
  };
  const auto known = isolates_.find(id);
  if (known == isolates_.end()) {
    resume();
    return;
  }
  if (exiting) fetch_collections();
  if (exiting && reads_heap_ && isolates_in(known->second.group) == 1)
    fetch_heap(id, known->second.group);
  ++known->second.fetches;
  Json params = time_since(known->second.samples.origin());
  params["isolateId"] = id;
  rpc_.send("getCpuSamples", params,
            [this, id, exiting, resume, asked = monotonic_now()](const RpcMessage& reply) {
              resume();
              const auto isolate = isolates_.find(id);
              if (isolate == isolates_.end()) return;
              isolate->second.fetches = std::max(isolate->second.fetches - 1, 0);
              if (reply.error && reply.error->starts_with("Feature is disabled")) {
                throw Error("another client has switched its profiler off");
              }
              // Any other error means that the isolate has not begun to run, or has just gone.
              if (!reply.error)
                isolate->second.samples.add(reply.text, asked, user_tags_, pending_);
              if (exiting && (reply.error || is_sentinel(reply)))
                lose_last_samples(isolate->second);
              if (exiting) end_heap_unless_used(isolates_.extract(isolate).mapped().group);
            });
}

std::size_t VmSession::isolates_in(const std::string& group) const {
  return std::ranges::count_if(isolates_,
                               [&](const auto& entry) { return entry.second.group == group; });
}

ThreadIndex VmSession::thread_in(ProfileBuilder& piece, const ThreadIdentity& identity) const {
  const ThreadIndex thread = identified_thread(piece, identity, {}, Pacing::periodic);
  piece.set_nominal_period(thread, interval_);
  return thread;
}

void VmSession::fetch_heaps(bool only_due) {
  std::set<std::string_view> seen;
  for (const auto& [id, isolate] : isolates_) {
    const auto heap = heaps_.find(isolate.group);
    if (heap == heaps_.end() || !seen.insert(isolate.group).second) continue;
    if (!only_due || heap->second.sizes.readings.poll()) fetch_heap(id, isolate.group);
  }
}

void VmSession::fetch_heap(const std::string& isolate, const std::string& group) {
  rpc_.send("getAllocationProfile", {{"isolateId", isolate}, {"gc", true}},
            [this, group, time = heaps_.at(group).sizes.readings.ask()](const RpcMessage& reply) {
              const auto heap = heaps_.find(group);
              if (heap == heaps_.end()) return;
              heap->second.sizes.readings.answered();
              // An error means that the isolate has not begun to run, or has just gone.
              if (reply.error) return;
              ProfileBuilder piece;
              heap->second.sizes.add(reply.text, time, thread_in(piece, heap->second.identity),
                                     piece);
              pending_.add_local(piece.draft());
            });
}

void VmSession::end_heap_unless_used(const std::string& group) {
  if (isolates_in(group) > 0) return;
  if (const auto heap = heaps_.extract(group)) {
    ProfileBuilder piece;
    heap.mapped().sizes.end(monotonic_now(), thread_in(piece, heap.mapped().identity), piece);
    pending_.add_local(piece.draft());
  }
}

void VmSession::fetch_collections() {
  ++timeline_fetches_;
  rpc_.send("getVMTimeline", time_since(collections_.read_until()),
            [this](const RpcMessage& reply) {
              --timeline_fetches_;
              if (sampling_) add_collections(reply);
            });
}

/// A collection stops a whole isolate group. Its marker goes on the oldest isolate of that group.
void VmSession::add_collections(const RpcMessage& reply) {
  if (reply.error) {
    pending_.warn(kCollectionsNotShown);
    return;
  }
  std::map<std::string_view, const ThreadIdentity*> oldest;
  for (const auto& [id, isolate] : isolates_) {
    const ThreadIdentity*& identity = oldest[isolate.group];
    if (identity == nullptr || isolate.samples.identity().tid < identity->tid)
      identity = &isolate.samples.identity();
  }
  ProfileBuilder markers;
  for (GarbageCollection& collection : collections_.read(reply.text)) {
    const auto owner = oldest.find(collection.isolate_group);
    if (owner == oldest.end()) continue;  // A system isolate, which is not sampled.
    const ThreadIndex thread = thread_in(markers, *owner->second);
    markers.add_marker({std::move(collection.name), "Garbage collection", collection.time, thread});
  }
  pending_.add(markers.draft());
}

/// An isolate is paused while it answers `getCpuSamples`, so fetches are as rare as the VM's sample
/// buffer allows. That ring has 60,000 slots for all isolates together, and a sample with a deep
/// stack takes four. Half of it is kept free in case a reply is late.
Duration VmSession::fetch_every() const {
  constexpr int kSamplesInTheRing = 60'000 / 4 / 2;
  const Duration until_full =
      interval_ * kSamplesInTheRing / std::max(std::ssize(isolates_), std::ptrdiff_t{1});
  return std::clamp<Duration>(until_full, std::chrono::milliseconds(250), std::chrono::seconds(2));
}

void VmSession::poll() {
  try {
    rpc_.handle_events();
    fetch_heaps(true);
    if (monotonic_now() - fetched_ < fetch_every()) return;
    fetched_ = monotonic_now();
    if (timeline_fetches_ == 0) fetch_collections();
    for (const auto& [id, isolate] : isolates_) {
      if (isolate.fetches == 0) fetch(id);
    }
  } catch (const Closed&) {
    if (isolates_.empty()) throw Exited();
    throw;
  }
}

void VmSession::flush() {
  try {
    const Timestamp deadline = answer_deadline();
    if (!pending_.clock().is_shared()) read_clock(deadline);
    fetched_ = monotonic_now();
    fetch_collections();
    for (const auto& [id, isolate] : isolates_) fetch(id);
    fetch_heaps(false);
    if (!rpc_.wait([this] { return rpc_.all_answered(); }, deadline)) {
      pending_.lose(loss::kSourceFailed, no_answer().what());
    }
  } catch (const Closed&) {
    if (isolates_.empty()) throw Exited();
    throw;
  }
}

void VmSession::stop() {
  const Timestamp deadline = answer_deadline();
  flush();  // Flush first, because a VM whose profiler is off returns no samples.
  release();
  if (rpc_.wait([this] { return rpc_.all_answered(); }, deadline)) watchdog_.reset();
}

void VmSession::release() {
  sampling_ = false;
  const std::map<std::string, Isolate> known = std::exchange(isolates_, {});
  settings_.restore(rpc_);
  for (const char* stream : kVmStreams) rpc_.send("streamCancel", {{"streamId", stream}});
  if (!settings_.pauses_for_us()) return;
  // The known isolates are told without waiting for `getVM`, whose reply the destructor never
  // reads.
  for (const auto& [id, isolate] : known) set_pause_on_exit(rpc_, id, false);
  // Another isolate may have started, or reached its exit, since the last event was read.
  rpc_.send("getVM", Json::object(), [this](const RpcMessage& reply) {
    for (const Json& isolate : reply.body().value("isolates", Json::array())) {
      if (sampling_) break;
      set_pause_on_exit(rpc_, isolate.at("id"), false);
      resume_if_at_exit(rpc_, isolate.at("id"));
    }
  });
}

}  // namespace stackwire::remote
