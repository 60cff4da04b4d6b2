#include "profile/runtimes/cpython/asyncio_tasks.h"

#include <algorithm>
#include <ranges>

#include "profile/model/own_code.h"
#include "profile/runtimes/cpython/await_chain.h"
#include "profile/runtimes/cpython/variables.h"

namespace stackwire::runtimes::cpython {
namespace {

/// The frames of a suspended task, outermost first.
using AwaitChain = std::vector<SuspendedFrame>;

class AsyncioTasks final : public native::TaskReader {
 public:
  AsyncioTasks(std::shared_ptr<const native::ProcessMemory> memory, const PythonLayout& layout,
               const PythonExports& exports)
      : TaskReader(std::move(memory)),
        exports_(exports),
        objects_(pages(), layout),
        codes_(objects_, exports.code_type),
        tasks_(objects_, exports) {}

  bool has_started() override { return tasks_.is_imported(); }
  bool list(std::vector<Listed>& tasks) override { return tasks_.list(tasks); }

  std::optional<native::SuspendedTask> read(std::uint64_t address, Timestamp now) override {
    const std::uint64_t task = tasks_.task_at(address);
    std::optional<TaskList::Fields> fields = tasks_.fields_of(task);
    chain_.clear();
    if (!fields || !append_chain(fields->coroutine)) return std::nullopt;
    std::uint64_t future = fields->future;
    if (!is_done(future, task)) future = follow_wait_for(future);

    native::SuspendedTask state{.name = std::move(fields->name),
                                .truncated = chain_.size() >= native::kMaxTaskFrames,
                                .serial = future};
    for (const SuspendedFrame& each : std::views::reverse(chain_)) {
      const std::shared_ptr<const Code>& code = each.frame.code;
      state.frames.push_back(
          {.function = {code, &code->function}, .line = each.frame.line(objects_.layout().minor)});
    }
    find_cause(state, future, now);
    find_held_locks(state);
    if (is_done(future, task) || state.cause == WaitCause::ready) {
      state.cause = WaitCause::ready;
      state.object.clear();
      state.lock = 0;
    }
    return state;
  }

 private:
  bool append_chain(std::uint64_t coroutine) {
    return append_await_chain(objects_, exports_, codes_, *pages(), coroutine, chain_);
  }

  [[nodiscard]] std::uint64_t variable(const SuspendedFrame& frame, std::uint64_t index) const {
    return variable_of(objects_, frame.address, index);
  }

  /// A future starts with its loop, its first callback, that one's context, and a list of the other
  /// callbacks. It hands them all to the loop when it is done.
  [[nodiscard]] bool is_done(std::uint64_t future, std::uint64_t task) const {
    if (future == 0) return true;
    const bool is_written_in_c = objects_.field(future, 0) == objects_.field(task, 0);
    return is_written_in_c && objects_.field(future, 1) == 0 &&
           objects_.field(objects_.field(future, 3), 0) == 0;
  }

  /// Before 3.12, `wait_for` runs what it waits for as another task. This continues the chain
  /// there, and returns the future at its end.
  std::uint64_t follow_wait_for(std::uint64_t future) {
    while (chain_.back().frame.code->is("/asyncio/tasks.py", "wait_for")) {
      const std::optional<TaskList::Fields> inner = tasks_.fields_of(variable(chain_.back(), 0));
      if (!inner || !append_chain(inner->coroutine)) break;
      future = inner->future;
    }
    return future;
  }

  /// Whether the timer of `asyncio.sleep` has expired, and the loop has not handled it yet.
  [[nodiscard]] bool is_overdue(const SuspendedFrame& sleep, Timestamp now) const {
    // The loop rounds its timeouts up to whole milliseconds.
    constexpr Duration kUsualDelay = std::chrono::milliseconds(2);
    const std::uint64_t timer = variable(sleep, variable_count(objects_, sleep.address) - 1);
    const std::uint64_t when = objects_.slot(timer, "_when");
    const std::optional<double> seconds =
        objects_.memory().value<double>(when + objects_.layout().object.size);
    return objects_.type_name(when) == "float" &&
           seconds < std::chrono::duration<double>((now - kUsualDelay).time_since_epoch()).count();
  }

  /// A transport of uvloop points to a handle of libuv, which points back and has the descriptor.
  [[nodiscard]] std::optional<int> descriptor_of_uvloop(std::uint64_t transport) const {
    constexpr std::uint64_t kDescriptorInHandle = 184;
    const std::uint64_t handle = objects_.field(transport, 1);
    if (objects_.word(handle) != transport) return std::nullopt;
    return objects_.memory().value<int>(handle + kDescriptorInHandle);
  }

  /// Streams, protocols and TLS wrap each other under a few customary names.
  [[nodiscard]] std::optional<int> descriptor_behind(std::uint64_t object) const {
    constexpr int kMostWrappers = 6;
    for (int left = kMostWrappers; left > 0 && object != 0; --left) {
      const std::string type = objects_.type_name(object);
      if (type.starts_with("uvloop.")) return descriptor_of_uvloop(object);
      if (type == "socket")
        return objects_.memory().value<int>(object + objects_.layout().object.size);
      std::uint64_t inner = 0;
      for (const char* name :
           {"_sock_fd", "_fileno", "_transport", "transport", "_ssl_protocol", "_protocol"}) {
        if (inner == 0) inner = objects_.attribute(object, name);
      }
      if (inner == 0) inner = objects_.slot(object, "_transport");
      if (const std::optional<int> descriptor = objects_.small_integer(inner)) return descriptor;
      object = inner;
    }
    return std::nullopt;
  }

  /// Returns the socket of the library call that the task is in, if there is one.
  [[nodiscard]] std::optional<int> awaited_descriptor() const {
    // Further out lies a framework that has called the program, and its socket is the client's.
    constexpr std::size_t kFramesSearched = 5;
    for (const SuspendedFrame& each :
         std::views::reverse(chain_) | std::views::take(kFramesSearched)) {
      const Code& code = *each.frame.code;
      if (is_own_code(code.function)) break;
      // psycopg gives the descriptor as an argument, as the loop's `sock_` methods give the socket.
      if (code.is("/psycopg/waiting.py", "wait_async"))
        return objects_.small_integer(variable(each, 1));
      const bool has_socket = code.function.url.ends_with("/asyncio/selector_events.py");
      if (const auto descriptor = descriptor_behind(variable(each, has_socket ? 1 : 0)))
        return descriptor;
    }
    return std::nullopt;
  }

  void name_lock(native::SuspendedTask& state) const {
    const auto own =
        std::ranges::find_if(std::views::reverse(chain_), [](const SuspendedFrame& each) {
          return !each.frame.code->function.url.ends_with("/asyncio/locks.py");
        });
    if (own != chain_.rend()) state.object = name_in_frame(objects_, own->address, state.lock);
    if (state.object.empty()) state.object = "asyncio.Lock";
  }

  /// Finds the cause of the wait in the innermost frame, because a future does not record its
  /// purpose.
  void find_cause(native::SuspendedTask& state, std::uint64_t future, Timestamp now) {
    const SuspendedFrame& innermost = chain_.back();
    const Code& code = *innermost.frame.code;
    const auto is_in = [&code](std::string_view file) { return code.function.url.ends_with(file); };
    if (code.is("/asyncio/tasks.py", "sleep")) {
      state.cause = is_overdue(innermost, now) ? WaitCause::ready : WaitCause::sleep;
      return;
    }
    if (is_in("/asyncio/locks.py") || is_in("/asyncio/queues.py")) {
      const std::uint64_t self = variable(innermost, 0);
      state.object = objects_.type_name(self);
      state.cause = state.object == "Lock" ? WaitCause::lock : WaitCause::condition;
      if (state.cause == WaitCause::lock) {
        state.lock = self;
        return name_lock(state);
      }
      if (state.object != "Event") return;
    } else if (is_in("/asyncio/tasks.py") || is_in("/asyncio/taskgroups.py") ||
               is_in("/asyncio/threads.py") || objects_.type_name(future) == "_GatheringFuture") {
      state.cause = WaitCause::join;
    } else if (const std::optional<TaskList::Fields> other = tasks_.fields_of(future)) {
      state.cause = WaitCause::join;
      state.holder = other->name;
      return;
    } else if (code.is("/asyncio/base_subprocess.py", "_wait")) {
      state.cause = WaitCause::child;
      return;
    }
    state.descriptor = awaited_descriptor().value_or(-1);
  }

  /// A lock records no holder, but `async with` leaves the lock, or a method bound to it, among the
  /// values of the holder's frame.
  void find_held_locks(native::SuspendedTask& state) const {
    for (const SuspendedFrame& each : chain_) {
      for (std::uint64_t i = variable_count(objects_, each.address); i + 1 < each.slots; ++i) {
        std::uint64_t value = slot_of(objects_, each.address, i);
        if (objects_.type_name(value) == "method") value = objects_.field(value, 1);
        if (value != state.lock && objects_.type_name(value) == "Lock")
          state.held_locks.push_back(value);
      }
    }
  }

  PythonExports exports_;
  Objects objects_;
  Codes codes_;
  TaskList tasks_;
  /// The frames of the task that is being read.
  AwaitChain chain_;
};

}  // namespace

std::unique_ptr<native::TaskReader> open_asyncio_tasks(
    std::shared_ptr<const native::ProcessMemory> memory, const PythonLayout& layout,
    const PythonExports& exports) {
  return std::make_unique<AsyncioTasks>(std::move(memory), layout, exports);
}

}  // namespace stackwire::runtimes::cpython
