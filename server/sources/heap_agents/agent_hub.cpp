#include "server/sources/heap_agents/agent_hub.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <utility>

#include "profile/base/url.h"
#include "server/capture/runtimes/java_sources.h"
#include "server/capture/runtimes/started_jvms.h"
#include "server/sources/remote/heap_diagnostics.h"
#include "server/system/procfs.h"
#include "server/system/unix_sockets.h"

namespace stackwire::remote {
namespace {

constexpr std::size_t kMaxAgents = 1024;
constexpr std::size_t kMaxLastingDiagnostics = 16;
/// A JavaScript thread that is blocked in a system call never begins a collection.
constexpr Duration kTimeToBeginCollection = std::chrono::seconds(3);
constexpr Duration kTimeToEndCollection = std::chrono::seconds(20);
/// Collections before the final one may use at most 1/kTimePerCollection of the elapsed time.
constexpr int kTimePerCollection = 50;

/// Maps a process's thread ids to ours, because they differ inside a container.
auto thread_ids_of(int pid) {
  const bool is_nested = procfs::inner_pid(pid) != pid;
  return [pid, is_nested, known = std::map<std::uint32_t, int>()](std::uint32_t inner) mutable {
    constexpr std::size_t kMaxKnown = 65'536;
    if (!is_nested) return std::uint64_t{inner};
    if (!known.contains(inner)) {
      if (known.size() > kMaxKnown) known.clear();
      known[inner] = pid;
      for (const int tid : procfs::threads(pid))
        known[procfs::status_number(tid, "NSpid").value_or(0)] = tid;
    }
    return static_cast<std::uint64_t>(known[inner]);
  };
}

auto source_urls_of(int pid, std::shared_ptr<SourceFiles> sources) {
  const Program found = Program::of_process(pid);
  return [program = found.is_gone ? Program::unknown() : found, sources = std::move(sources),
          java = native::JavaSources(pid), known = std::map<std::string, std::string>()](
             const std::string& file, bool is_java) mutable {
    const auto [entry, is_new] = known.try_emplace(file);
    if (is_new) {
      entry->second = file_url(is_java ? java(file) : file);
      if (sources) sources->allow_from_debug_info(entry->second, program);
    }
    return entry->second;
  };
}

void ask(const Descriptor& socket, managed_heap::Request request) {
  send(socket.get(), &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace

AgentHub::AgentHub(Descriptor listener, std::shared_ptr<SourceFiles> sources)
    : listener_(std::move(listener)),
      sources_(std::move(sources)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      wake_(eventfd(0, EFD_CLOEXEC)) {
  if (!epoll_ || !wake_) throw system_failure("cannot sample allocations");
  watch(wake_);
  if (listener_) watch(listener_);
  thread_ = std::jthread(std::bind_front(&AgentHub::work, this));
}

void AgentHub::watch(const Descriptor& descriptor) const {
  // A listener that cannot accept for lack of descriptors must not keep the thread spinning.
  epoll_event event{.events = EPOLLIN | (&descriptor == &listener_ ? EPOLLET : 0U)};
  epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor.get(), &event);
}

void AgentHub::work(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { eventfd_write(wake_.get(), 1); });
  for (epoll_event event{}; !stop.stop_requested();) {
    epoll_wait(epoll_.get(), &event, 1, -1);
    try {
      const MutexLock lock(mutex_);
      handle_events();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next turn tries again.
    }
    events_handled_.notify_all();
    // A busy agent sends thousands of messages a second, and each would wake this thread.
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void AgentHub::handle_events() {
  accept_agents();
  for (auto next = connections_.begin(); next != connections_.end();) {
    const bool is_open = read_from(*next);
    if (const auto& refusal = next->heap.refusal()) keep(*refusal);
    if (is_open) {
      ++next;
      continue;
    }
    next->heap.end(monotonic_now(), pending_);
    next->heap.close_batch(pending_);
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, next->socket.get(), nullptr);
    next = connections_.erase(next);
  }
  if (!is_recording_) forget_blocks();
}

void AgentHub::accept_agents() {
  while (listener_) {
    Descriptor socket = accept_connection(listener_);
    if (!socket) return;
    // Every user can connect to an abstract name.
    const ucred peer = peer_of(socket);
    if (peer.uid == geteuid() || native::descends_from_command(peer.pid))
      add_connection(std::move(socket), peer.pid);
  }
}

void AgentHub::add_connection(Descriptor socket, int pid) {
  const std::optional<procfs::Status> status = procfs::status(pid, pid);
  const std::string name = fmt::format("{} (pid {})", status ? status->name : "a process", pid);
  if (connections_.size() >= kMaxAgents) {
    keep(kObjectsNotSampled("some processes",
                            fmt::format("there are more than {} heaps", kMaxAgents)));
    return;
  }
  watch(socket);
  connections_.push_back(
      {std::move(socket), name,
       AgentHeap({pid, name, thread_ids_of(pid), source_urls_of(pid, sources_)})});
}

bool AgentHub::read_from(Connection& connection) {
  // An agent that never pauses must not hold up the others.
  constexpr int kMostReads = 64;
  std::array<char, 65'536> buffer;
  try {
    for (int i = 0; i < kMostReads; ++i) {
      const ssize_t count =
          recv(connection.socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
      if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
      connection.heap.receive({buffer.data(), static_cast<std::size_t>(count)}, pending_);
    }
    return true;
  } catch (const Error& error) {
    keep(kObjectsNotSampled(connection.name, error.what()));
    return false;
  }
}

void AgentHub::keep(Diagnostic diagnostic) {
  if (lasting_.size() < kMaxLastingDiagnostics) add_once(lasting_, std::move(diagnostic));
}

void AgentHub::forget_blocks() {
  for (Connection& connection : connections_) connection.heap.forget_blocks();
  pending_ = ProfileBuilder(Clock::monotonic);
}

void AgentHub::add(Descriptor socket, int pid) {
  const MutexLock lock(mutex_);
  add_connection(std::move(socket), pid);
}

void AgentHub::warn(Diagnostic diagnostic) {
  const MutexLock lock(mutex_);
  keep(std::move(diagnostic));
}

void AgentHub::set_recording(bool is_recording) {
  const MutexLock lock(mutex_);
  is_recording_ = is_recording;
  forget_blocks();
  if (!is_recording) return;
  for (const Connection& connection : connections_)
    ask(connection.socket, managed_heap::Request::catch_up);
}

void AgentHub::collect(Timestamp date, bool is_final) {
  MutexLock lock(mutex_);
  handle_events();
  const Timestamp start = monotonic_now();
  const bool is_due = is_final || start >= next_cheap_collection_;
  if (is_due) {
    for (Connection& connection : connections_) {
      connection.heap.await_collection(date);
      ask(connection.socket, managed_heap::Request::collect);
    }
    events_handled_.wait_for(lock, kTimeToBeginCollection, [this]() STACKWIRE_REQUIRES(mutex_) {
      return std::ranges::none_of(connections_, &AgentHeap::awaits_collection, &Connection::heap);
    });
    events_handled_.wait_for(lock, kTimeToEndCollection, [this]() STACKWIRE_REQUIRES(mutex_) {
      return std::ranges::none_of(connections_, &AgentHeap::is_collecting, &Connection::heap);
    });
    next_cheap_collection_ = start + (monotonic_now() - start) * kTimePerCollection;
  }
  for (Connection& connection : connections_) {
    if (!is_due)
      connection.heap.abandon_collection("it had been collected shortly before", pending_);
    if (connection.heap.awaits_collection())
      connection.heap.abandon_collection("it did not answer in time", pending_);
  }
}

void AgentHub::hand_over(ProfileBuilder& batch) {
  const MutexLock lock(mutex_);
  for (Connection& connection : connections_) connection.heap.close_batch(pending_);
  copy_into(batch, std::exchange(pending_, ProfileBuilder(Clock::monotonic)).draft());
  for (const Diagnostic& diagnostic : lasting_) batch.warn(diagnostic);
}

}  // namespace stackwire::remote
