// NodeWorker and NodeRuntime are domains of Node.js, which Deno has too:
// https://github.com/nodejs/node/blob/v20.x/src/inspector/node_protocol.pdl
#include <fmt/core.h>

#include <algorithm>

#include "server/sources/cdp/profiled_thread.h"
#include "server/sources/cdp/targets.h"

namespace stackwire::remote {
namespace {

constexpr std::size_t kMaxWorkers = 1024;
/// A Deno that has finished is kept from exiting for at most this long.
constexpr Duration kCheckDenoEvery = std::chrono::milliseconds(100);

/// Node.js passes --inspect-wait and --inspect-brk on to every worker, which then waits for a
/// debugger even if none is connected. So when stackwire resumes a program, this script opens an
/// inspector session inside it that resumes all its future workers. A worker with
/// `waitingForDebugger` is left alone, because another debugger has asked to pause it.
///
/// This may be evaluated before Node.js has set itself up, so the work is done in a microtask.
constexpr std::string_view kReleaseWorkersScript = R"(void Promise.resolve().then(() => {
  const key = Symbol.for('stackwire.releaseWorkers');
  if (process[key] || !/--inspect[-_](wait|brk)/.test(process.execArgv + process.env.NODE_OPTIONS)) return;
  const {Session} = process.getBuiltinModule?.('inspector') ?? process.mainModule.require('inspector');
  const session = new Session();
  Object.defineProperty(process, key, {value: session});
  session.connect();
  session.on('NodeWorker.attachedToWorker', ({params: {sessionId, waitingForDebugger}}) => {
    const message = '{"id":0,"method":"Runtime.runIfWaitingForDebugger"}';
    if (!waitingForDebugger) session.post('NodeWorker.sendMessageToWorker', {sessionId, message});
  });
  session.post('NodeWorker.enable', {waitForDebuggerOnStart: false});
}).catch(() => {}))";

/// "[worker 2] name" becomes "worker 2 name".
std::string worker_name(std::string title) {
  std::erase_if(title, [](char letter) { return letter == '[' || letter == ']'; });
  return title.empty() ? "worker" : title;
}

class ProfilerSession final : public Attachment {
 public:
  ProfilerSession(std::unique_ptr<ClientSocket> connection, const CdpTarget& target,
                  ObjectSampling objects, PendingSamples& pending, RuntimeScripts& scripts)
      : rpc_(std::move(connection)),
        process_{pending, scripts, target.program(), target.engine() != Engine::react_native},
        is_deno_(target.engine() == Engine::deno) {
    if (process_.is_v8) process_.objects = objects;
    rpc_.on_event([this](const RpcMessage& event) { handle(event); });
  }

  void start(Duration interval) override {
    process_.interval = interval;
    learn_pid();
    if (process_.is_v8) {
      rpc_.send("NodeRuntime.notifyWhenWaitingForDisconnect", {{"enabled", true}});
    }
    threads_.try_emplace("", process_, 0, "main",
                         [this](const Json& request) { send_to_main(request); });
    if (process_.is_v8) {
      rpc_.send("NodeWorker.enable", {{"waitForDebuggerOnStart", false}}, [](const RpcMessage&) {});
      if (!is_deno_)
        rpc_.send("Runtime.evaluate", {{"expression", kReleaseWorkersScript}, {"silent", true}});
      // --inspect-brk and --inspect-wait hold a program until now, so all of its run is recorded.
      rpc_.send("Runtime.runIfWaitingForDebugger");
    }
    // A thread that is blocked in a system call answers later, and is sampled from then on.
    settle();
  }

  void poll() override {
    rpc_.handle_events();
    if (exiting_) {
      stop();
      throw Exited();
    }
    learn_pid();
    if (is_deno_) check_for_deno_exit();
    for (auto& [session, thread] : threads_) thread.poll();
  }

  void flush() override {
    learn_pid();
    for (auto& [session, thread] : threads_) thread.fetch();
    if (!settle()) report_silent_threads();
  }

  void stop() override {
    stopping_ = true;
    learn_pid();
    for (auto& [session, thread] : threads_) thread.stop();
    if (!settle()) report_silent_threads();
  }

  void stand_by() override { rpc_.handle_events(); }

 private:
  /// Asks for the pid. This is retried, because Node.js opens its port before `process` exists.
  void learn_pid() {
    if (!process_.is_v8 || process_.pid != 0 || std::exchange(asking_pid_, true)) return;
    rpc_.send("Runtime.evaluate",
              {{"expression", is_deno_ ? "Deno.pid" : "process.pid"}, {"silent", true}},
              [this](const RpcMessage& reply) {
                asking_pid_ = false;
                process_.pid = reply.body().value("/result/value"_json_pointer, std::int64_t{0});
              });
  }

  /// When its event loop ends, Deno destroys its JavaScript context and waits for debuggers to
  /// leave. It announces that only with `Runtime.executionContextDestroyed`, which needs
  /// `Runtime.enable`. That would make every `console.log` of the program send a stack trace and
  /// hold on to its arguments. So this sends a request that runs no script, and fails once the
  /// context has gone.
  void check_for_deno_exit() {
    if (monotonic_now() < next_exit_check_) return;
    next_exit_check_ = Timestamp(kMaxTime);
    rpc_.send("Runtime.globalLexicalScopeNames", Json::object(), [this](const RpcMessage& reply) {
      next_exit_check_ = monotonic_now() + kCheckDenoEvery;
      if (reply.error && reply.error->starts_with("Cannot find")) exiting_ = true;
    });
  }

  /// Waits until every request is answered. False if one is not answered in time.
  bool settle() {
    return rpc_.wait([this] {
      return rpc_.all_answered() && std::ranges::all_of(threads_, [](const auto& entry) {
               return entry.second.settled();
             });
    });
  }

  void report_silent_threads() {
    std::string names;
    for (const auto& [session, thread] : threads_) {
      if (!thread.settled()) names += (names.empty() ? "" : ", ") + thread.name();
    }
    process_.pending.lose(loss::kSourceFailed, fmt::format("{} ({})", no_answer().what(), names));
  }

  /// A `ProfiledThread` numbers its own requests. Those of the main thread share the websocket with
  /// this class's, so they are sent under new ids, and their replies get the old ones back.
  void send_to_main(const Json& request) {
    rpc_.send(request["method"].get<std::string>(), request["params"],
              [this, id = request["id"].get<std::int64_t>()](RpcMessage reply) {
                reply.id = id;
                threads_.at("").receive(reply);
              });
  }

  void handle(const RpcMessage& event) {
    if (event.method == "NodeRuntime.waitingForDisconnect") exiting_ = true;
    if (event.method == "NodeWorker.attachedToWorker") add_worker(event.body());
    if (event.method == "Debugger.scriptParsed") threads_.at("").receive(event);
    const bool from_worker = event.method == "NodeWorker.receivedMessageFromWorker";
    if (!from_worker && event.method != "NodeWorker.detachedFromWorker") return;
    const auto worker = threads_.find(event.parameter("sessionId"));
    if (worker == threads_.end() || worker->first.empty()) return;
    if (from_worker) {
      worker->second.receive(RpcMessage(event.parameter("message")));
    } else {
      worker->second.note_exit();
      threads_.erase(worker);
    }
  }

  void add_worker(const Json& event) {
    const std::string session = event.at("sessionId");
    const auto send = [this, session](const Json& request) {
      rpc_.send("NodeWorker.sendMessageToWorker",
                {{"sessionId", session}, {"message", request.dump()}});
    };
    if (threads_.size() > kMaxWorkers) {
      process_.pending.lose(loss::kThreadNotSampled,
                            fmt::format("it has more than {} workers", kMaxWorkers));
    } else if (!stopping_) {
      threads_.try_emplace(session, process_, ++workers_seen_,
                           worker_name(event.value("/workerInfo/title"_json_pointer, "")), send);
    }
    // A worker inherits --inspect-wait and --inspect-brk, and then waits for this, although Node.js
    // 20 says `waitingForDebugger: false`. The ids of a `ProfiledThread` start at 1.
    send({{"id", 0}, {"method", "Runtime.runIfWaitingForDebugger"}});
  }

  Rpc rpc_;
  ProfiledProcess process_;
  bool is_deno_;
  Timestamp next_exit_check_;
  /// The threads, keyed by session id. The main thread's id is empty.
  std::map<std::string, ProfiledThread> threads_;
  std::uint64_t workers_seen_ = 0;
  bool asking_pid_ = false;
  bool exiting_ = false;
  bool stopping_ = false;
};

}  // namespace

std::unique_ptr<Attachment> profiler_session(std::unique_ptr<ClientSocket> connection,
                                             const CdpTarget& target, ObjectSampling objects,
                                             PendingSamples& pending, RuntimeScripts& scripts) {
  return std::make_unique<ProfilerSession>(std::move(connection), target, objects, pending,
                                           scripts);
}

}  // namespace stackwire::remote
