// An addon that reports the sampled allocations of one JavaScript thread. The inspector's
// HeapProfiler domain drives the same sampler, but gives either what is live or what was allocated,
// and runs a full collection at each reading.
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <utility>

#include "agent/node/heap_reader.h"

namespace stackwire::node_agent {
namespace {

using namespace managed_heap;

/// Scavenges, minor mark-sweeps and full collections.
constexpr int kCollectionTypes = 1 | 2 | 4;
constexpr std::array kEndingSignals = {SIGINT, SIGTERM};

struct ThreadSampler {
  ThreadSampler(ApiEnvironment api_environment, std::uint32_t version)
      : reader(api_environment, version, channel) {}

  Channel channel;
  HeapReader reader;
  Environment environment = nullptr;
  pthread_t listener{};
  std::atomic<bool> is_ending = false;
  bool is_sampling = false;
  /// Set during a reading. A reading can trigger a collection, which must not start another
  /// reading.
  std::atomic<bool> is_reading = false;
};

thread_local ThreadSampler* own_sampler = nullptr;

/// The state that all threads share. It is never destroyed, because a worker may still run during
/// exit.
struct Process {
  std::mutex mutex;
  std::set<ThreadSampler*> samplers;
  /// The main thread's sampler. It is never deleted, so that the signal handler can use it.
  ThreadSampler* main = nullptr;
  std::array<struct sigaction, kEndingSignals.size()> node_actions{};
  std::atomic<int> ending_signal = 0;
};
Process& process = *new Process;

void stop_sampling(ThreadSampler& sampler) {
  if (!std::exchange(sampler.is_sampling, false)) return;
  api().stop_sampling(api().heap_profiler(api().current_isolate()));
}

void refuse(ThreadSampler& sampler, std::string_view reason) {
  sampler.is_sampling = false;
  sampler.channel.add({.kind = MessageKind::refusal}, reason);
  sampler.channel.flush();
}

constexpr std::string_view kProfilerTaken = "something else uses V8's sampling heap profiler";

void before_collection(Isolate /*isolate*/, int /*type*/, int /*flags*/) {
  ThreadSampler* sampler = own_sampler;
  if (sampler == nullptr || !sampler->is_sampling || sampler->is_reading) return;
  if (!sampler->reader.before_collection(false)) refuse(*sampler, kProfilerTaken);
}

void collect(ThreadSampler& sampler, MessageKind answer) {
  if (sampler.is_sampling && sampler.channel.is_connected()) {
    sampler.channel.add({.kind = MessageKind::collecting});
    sampler.channel.flush();
    sampler.is_reading = true;
    if (sampler.reader.before_collection(true)) {
      api().collect_all(api().current_isolate());
      sampler.reader.read();
      sampler.reader.report_missed();
    } else {
      refuse(sampler, kProfilerTaken);
    }
  }
  sampler.channel.add({.kind = answer});
  sampler.channel.drain();
  sampler.is_reading = false;
}

/// Does what Node.js would have done on this signal: resets the terminal and terminates.
void pass_signal_on(int signal) {
  for (std::size_t i = 0; i < kEndingSignals.size(); ++i) {
    if (kEndingSignals[i] == signal) sigaction(signal, &process.node_actions[i], nullptr);
  }
  kill(getpid(), signal);
}

/// Runs a final collection on a terminating signal. Most servers are stopped with Ctrl-C, and their
/// garbage would otherwise look like a leak. A program that handles the signal replaces this
/// handler.
void on_ending_signal(int signal, siginfo_t* info, void* /*context*/) {
  const int error = errno;
  const bool can_wait =
      info->si_pid != getpid() && !process.main->is_ending && process.main->channel.is_connected();
  if (can_wait && process.ending_signal.exchange(signal) == 0) {
    process.main->channel.wake();
  } else {
    pass_signal_on(signal);
  }
  errno = error;
}

void catch_ending_signals() {
  for (std::size_t i = 0; i < kEndingSignals.size(); ++i) {
    sigaction(kEndingSignals[i], nullptr, &process.node_actions[i]);
    // Only the handler that Node.js installs at its start has this flag.
    if ((process.node_actions[i].sa_flags & SA_RESETHAND) == 0) continue;
    struct sigaction action{};
    action.sa_sigaction = on_ending_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(kEndingSignals[i], &action, nullptr);
  }
}

void finish(void* /*argument*/) {
  ThreadSampler* sampler = own_sampler;
  if (sampler == nullptr) return;
  collect(*sampler, MessageKind::finished);
  stop_sampling(*sampler);
  api().remove_prologue(api().current_isolate(), before_collection);
  own_sampler = nullptr;
  {
    const std::lock_guard lock(process.mutex);
    process.samplers.erase(sampler);
  }
  sampler->is_ending = true;
  sampler->channel.wake();
  pthread_join(sampler->listener, nullptr);
  // The program must run no further than it would have, had the signal ended it at once.
  while (process.ending_signal != 0) pause();
  if (sampler != process.main) delete sampler;
}

void finish_all_and_die() {
  // A thread that is blocked in a system call never starts its collection, so the wait for the
  // start is limited. A collection that has started is waited for.
  constexpr std::int64_t kStartTimeoutNs = 1'000'000'000;
  const std::int64_t deadline = monotonic_nanoseconds() + kStartTimeoutNs;
  std::unique_lock lock(process.mutex);
  for (const ThreadSampler* sampler : process.samplers)
    api().request_interrupt(sampler->environment, finish, nullptr);
  const auto is_awaited = [deadline](const ThreadSampler* sampler) {
    return sampler->is_reading || monotonic_nanoseconds() < deadline;
  };
  while (std::ranges::any_of(process.samplers, is_awaited)) {
    lock.unlock();
    usleep(1000);
    lock.lock();
  }
  pass_signal_on(process.ending_signal);
}

void serve_collect(void* /*argument*/) {
  if (own_sampler != nullptr) collect(*own_sampler, MessageKind::collected);
}

void serve_catch_up(void* /*argument*/) {
  ThreadSampler* sampler = own_sampler;
  if (sampler == nullptr || !sampler->is_sampling) return;
  if (!sampler->channel.is_connected()) return stop_sampling(*sampler);
  sampler->is_reading = true;
  sampler->reader.read();
  sampler->is_reading = false;
}

/// Passes stackwire's requests on as interrupts, which run whether the thread is busy or idle, and
/// do not keep its event loop alive.
void* listen_to_stackwire(void* argument) {
  ThreadSampler& sampler = *static_cast<ThreadSampler*>(argument);
  pthread_setname_np(pthread_self(), "stackwire");
  for (;;) {
    const std::optional<Request> request = sampler.channel.wait();
    const bool is_ending = sampler.is_ending;
    if (&sampler == process.main && process.ending_signal != 0) {
      finish_all_and_die();
      return nullptr;
    }
    if (is_ending) return nullptr;
    if (request || !sampler.channel.is_connected()) {
      api().request_interrupt(sampler.environment,
                              request == Request::collect ? serve_collect : serve_catch_up,
                              nullptr);
    }
  }
}

/// Starts the listener thread with all signals blocked, so that it receives none of the program's.
bool start_listener(ThreadSampler& sampler) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int error = pthread_create(&sampler.listener, nullptr, listen_to_stackwire, &sampler);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error == 0;
}

void start(ApiEnvironment api_environment, const char* address) {
  const std::uint32_t* version = nullptr;
  if (api().is_complete()) api().get_version(api_environment, &version);
  auto sampler = std::make_unique<ThreadSampler>(api_environment, version ? *version : 0);
  if (!sampler->channel.connect(address)) return;
  if (version == nullptr || *version < kOldestVersion || *version > kNewestVersion)
    return refuse(*sampler, "this version of Node.js is not supported");
  Isolate isolate = api().current_isolate();
  sampler->environment = api().environment_of(api().current_context(isolate));
  sampler->is_sampling =
      api().start_sampling(api().heap_profiler(isolate), kMeanInterval, kMaxDepth, 0);
  if (!sampler->is_sampling) return refuse(*sampler, kProfilerTaken);

  const std::lock_guard lock(process.mutex);
  const bool is_main = process.main == nullptr && gettid() == getpid();
  if (is_main) process.main = sampler.get();
  if (!start_listener(*sampler)) {
    if (is_main) process.main = nullptr;
    stop_sampling(*sampler);
    return refuse(*sampler, "it cannot start a thread");
  }
  own_sampler = sampler.release();
  process.samplers.insert(own_sampler);
  if (is_main) catch_ending_signals();
  api().add_prologue(isolate, before_collection, kCollectionTypes);
  // `process.exit` runs only `at_exit` hooks, but on a normal exit those run too late. So both
  // kinds of hook are registered.
  api().at_exit(own_sampler->environment, finish, nullptr);
  api().at_cleanup(api_environment, finish, nullptr);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] Value napi_register_module_v1(ApiEnvironment environment,
                                                                        Value exports) {
  const char* address = std::getenv(kSocketVariable);
  if (address != nullptr && own_sampler == nullptr) start(environment, address);
  return exports;
}

}  // namespace stackwire::node_agent
