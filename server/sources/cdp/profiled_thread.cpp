#include "server/sources/cdp/profiled_thread.h"

#include <fmt/core.h>

#include "profile/formats/cpuprofile/cpuprofile.h"
#include "profile/formats/input/json.h"

namespace stackwire::remote {
namespace {

/// A program that is killed loses the samples of at most this much time.
constexpr Duration kFetchProfileEvery = std::chrono::seconds(1);
/// The anchor profile gathers samples in the program's memory, so it is replaced this often.
constexpr Duration kRenewAnchorEvery = std::chrono::seconds(60);

/// The `profile` of a `Profiler.consoleProfileFinished`.
Bytes profile_of_event(const RpcMessage& event) {
  std::string text;
  json::Document(event.text).read([&](json::Value root) {
    json::with_field(root, "params", [&](json::Value params) {
      json::with_field(params, "profile", [&](json::Value value) {
        simdjson::ondemand::object profile = value.get_object();
        text = profile.raw_json().value();
      });
    });
  });
  return Bytes::from(std::move(text));
}

}  // namespace

ProfiledThread::ProfiledThread(ProfiledProcess& process, std::uint64_t tid, std::string name,
                               Send send)
    : process_(process),
      tid_(tid),
      name_(std::move(name)),
      send_(std::move(send)),
      anchored_(monotonic_now()) {
  if (process_.is_v8) {
    request("Profiler.enable");
    request("Profiler.setSamplingInterval", {{"interval", to_microseconds(process_.interval)}});
    evaluate(fmt::format("console.profile('{}')", anchor_));
  }
  start_profile();
  if (process_.objects == ObjectSampling::none) return;
  objects_.emplace(
      process_.objects, process_.pending,
      [this] { return ThreadIdentity{process_.pid, tid_, process_.name, name_}; },
      std::bind_front(&ProfiledThread::request, this));
}

void ProfiledThread::request(std::string_view method, Json params, RpcHandler on_reply) {
  send_(requests_.make(method, std::move(params), std::move(on_reply)));
}

/// Evaluates without `includeCommandLineAPI`, which crashes a Node.js that has begun to exit.
void ProfiledThread::evaluate(const std::string& expression, RpcHandler on_reply) {
  request("Runtime.evaluate",
          {{"expression", expression}, {"silent", true}, {"returnByValue", true}},
          std::move(on_reply));
}

void ProfiledThread::start_profile() {
  started_ = monotonic_now();
  request("Profiler.start", Json::object(), [](const RpcMessage& reply) {
    if (reply.error) throw Refused("Profiler.start failed: " + *reply.error);
  });
}

void ProfiledThread::stop_profile() {
  request("Profiler.stop", Json::object(), [this, asked = started_](const RpcMessage& reply) {
    reply.expect_success("Profiler.stop");
    add_profile(reply.text, asked);
  });
}

void ProfiledThread::add_profile(Bytes reply, Timestamp asked) {
  const Timestamp received = monotonic_now();
  Profile piece =
      read_reply(read_cpuprofile, std::move(reply), {process_.pid, tid_, process_.name, name_})
          .finish();
  const std::optional<TimeRange> sampled = sampled_range(piece);
  if (!sampled) return;
  if (process_.is_v8 && !exited_) scripts_.look_up(piece);
  process_.pending.clock().observe({piece.start(), sampled->end}, {asked, received});
  const TimeRange fresh{std::exchange(delivered_until_, piece.end()), Timestamp(kMaxTime)};
  process_.pending.add_continuous(std::move(piece), process_.interval, {.window = fresh});
}

void ProfiledThread::release_anchor() {
  ++releases_;
  evaluate(fmt::format("console.profileEnd('{}')", anchor_),
           [this](const RpcMessage&) { --releases_; });
}

/// A worker's samples vanish when it exits. So it gets an `exit` listener that ends the anchor,
/// which V8 then sends as `Profiler.consoleProfileFinished`. Asking the worker to wait for the
/// debugger instead would hang Node.js for good whenever a worker outlives the main thread.
void ProfiledThread::hook_exit() {
  // A worker that has just been made has no `process` yet, and the next poll tries again.
  evaluate(
      fmt::format("(end => !!process.once('exit', process[Symbol.for('{0}')] = () => end('{0}')))"
                  "(console.profileEnd)",
                  anchor_),
      [this](const RpcMessage& reply) {
        exit_hooked_ = reply.error || !reply.body().contains("exceptionDetails");
      });
}

void ProfiledThread::receive(const RpcMessage& message) {
  if (exited_) return;
  if (message.id) {
    requests_.answer(message);
  } else if (message.method == "Debugger.scriptParsed") {
    scripts_.note_script(message);
  } else if (message.method == "Profiler.consoleProfileFinished" && releases_ == 0 &&
             message.parameter("title") == anchor_) {
    exited_ = true;
    add_profile(profile_of_event(message), anchored_);
  }
}

void ProfiledThread::poll() {
  if (exited_ || stopped_) return;
  if (objects_) objects_->poll();
  if (!settled()) return;
  const Timestamp now = monotonic_now();
  if (now - started_ >= kFetchProfileEvery) {
    fetch_profile();
  } else if (process_.is_v8 && now - anchored_ >= kRenewAnchorEvery) {
    release_anchor();
    anchored_ = now;
    evaluate(fmt::format("console.profile('{}')", anchor_));
  } else if (tid_ != 0 && !exit_hooked_) {
    hook_exit();
  }
}

void ProfiledThread::fetch_profile() {
  stop_profile();
  start_profile();
}

void ProfiledThread::fetch() {
  if (exited_ || stopped_) return;
  fetch_profile();
  if (objects_) objects_->fetch();
}

void ProfiledThread::stop() {
  if (exited_ || std::exchange(stopped_, true)) return;
  if (tid_ != 0) {
    evaluate(
        fmt::format("(key => {{ process.off('exit', process[key]); delete process[key]; }})"
                    "(Symbol.for('{}'))",
                    anchor_));
  }
  // V8 gives the samples that are still queued to the last profile that stops, so the anchor ends
  // first.
  if (process_.is_v8) release_anchor();
  stop_profile();
  if (objects_) objects_->stop();
}

void ProfiledThread::note_exit() {
  if (objects_) objects_->end();
  if (exited_ || (stopped_ && settled())) return;
  process_.pending.lose(loss::kThreadNotSampled,
                        fmt::format("{} was ended before it could send its last samples", name_),
                        {started_, monotonic_now()});
}

}  // namespace stackwire::remote
