#pragma once

#include "profile/base/text.h"
#include "server/sources/cdp/sampled_objects.h"
#include "server/sources/cdp/script_lookup.h"
#include "server/sources/remote/pending_samples.h"
#include "server/sources/remote/rpc.h"

namespace stackwire::remote {

/// The state that the threads of one program share.
struct ProfiledProcess {
  PendingSamples& pending;
  RuntimeScripts& scripts;
  std::string name;
  /// Hermes has only `Profiler.start` and `Profiler.stop`.
  bool is_v8 = true;
  std::int64_t pid = 0;
  Duration interval{};
  ObjectSampling objects = ObjectSampling::none;
};

/// The Profiler domain of one JavaScript thread. Nothing here waits.
///
/// Samples are fetched by stopping the profile and starting the next. Starting V8's profiler stalls
/// the thread while it lists all compiled code, for 100 ms and more, so a second profile keeps
/// the profiler running in between. That one, started with `console.profile`, is called the anchor.
/// https://chromedevtools.github.io/devtools-protocol/v8/Profiler/
class ProfiledThread {
 public:
  using Send = std::function<void(const Json& request)>;

  /// Starts sampling. The main thread has tid 0.
  ProfiledThread(ProfiledProcess& process, std::uint64_t tid, std::string name, Send send);

  void receive(const RpcMessage& message);
  /// Fetches the samples if that is due.
  void poll();
  void fetch();
  void stop();
  /// Call when the thread has ended. Counts a loss if it took undelivered samples with it.
  void note_exit();

  /// Whether no request is waiting for a reply.
  [[nodiscard]] bool settled() const { return exited_ || requests_.all_answered(); }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void request(std::string_view method, Json params = Json::object(), RpcHandler on_reply = {});
  void evaluate(const std::string& expression, RpcHandler on_reply = {});
  void start_profile();
  void fetch_profile();
  void stop_profile();
  void release_anchor();
  void hook_exit();
  void add_profile(Bytes reply, Timestamp asked);

  ProfiledProcess& process_;
  std::uint64_t tid_;
  std::string name_;
  Send send_;
  OpenRequests requests_;
  ScriptLookup scripts_{process_.scripts, std::bind_front(&ProfiledThread::request, this)};
  std::optional<SampledObjects> objects_;
  Timestamp started_;
  std::string anchor_ = "stackwire " + random_id();
  Timestamp anchored_;
  /// The number of unconfirmed requests to end the anchor profile.
  int releases_ = 0;
  /// The end of the last profile that was delivered, on the runtime's clock.
  Timestamp delivered_until_{-kMaxTime};
  bool exit_hooked_ = false;
  bool stopped_ = false;
  bool exited_ = false;
};

}  // namespace stackwire::remote
