#pragma once

#include <stackwire/tags.h>

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <span>
#include <string_view>

namespace stackwire {

namespace embed {
class SampleStore;
struct TagSlot;
}  // namespace embed

/// A function. The strings need to last only for the call that takes the frame.
struct CallFrame {
  enum class Kind : std::uint8_t {
    script,  ///< A function of the profiled language.
    native,  ///< A built-in function of the runtime.
    host,    ///< A function that the embedder added to the runtime.
    garbage_collector,
  };

  Kind kind = Kind::script;
  std::string_view name = {};
  std::string_view url = {};
  std::int32_t script_id = 0;
  /// Where the function starts, counted from 0. -1 is unknown.
  std::int32_t line = -1;
  std::int32_t column = -1;
};

/// A frame's id. It is valid only in the sink that interned the frame, for the life of that sink.
enum class InternedFrame : std::uint32_t {};

/// Everything that a sample has, except its stack. `SampledThread::now` fills it in.
struct SamplePoint {
  std::chrono::steady_clock::time_point time = {};
  std::uint64_t thread_id = 0;
  VmTag vm_tag = VmTag::none;
  UserTag user_tag = UserTag::none;
  /// 0 means no fiber.
  std::uint64_t fiber_id = 0;
  /// Set this if the outer frames are missing. The stack is then shown under "(truncated)".
  bool truncated = false;
  /// Set it if the thread was not running script code, as in a built-in or the compiler. A frame
  /// named after the VM tag is then added on top, and takes the self time.
  bool exit_frame = false;
};

/// A handle to the thread that constructed it. It can be copied, and can outlive the thread.
class SampledThread {
 public:
  SampledThread() noexcept;

  /// The current time, and the thread's id, tags and fiber. Any thread may call this, even in a
  /// signal handler.
  [[nodiscard]] SamplePoint now() const noexcept;

 private:
  const embed::TagSlot* slot_;
  int tid_;
};

/// Takes the samples of a runtime's own sampler, for a `Server` or for `write_trace`. It is
/// thread-safe, but takes a lock and allocates, so it is not for use in a signal handler.
class SampleSink {
 public:
  /// `runtime_name` names the target, and the process in DevTools.
  explicit SampleSink(std::string_view runtime_name);
  SampleSink(const SampleSink&) = delete;
  SampleSink& operator=(const SampleSink&) = delete;
  ~SampleSink();

  /// Equal frames get the same id. Throws `std::runtime_error` beyond 4 million frames.
  InternedFrame intern(const CallFrame& frame);

  /// The innermost frame comes first, and an empty stack is idle. Samples may come in any order.
  void add(const SamplePoint& point, std::span<const InternedFrame> stack);
  void add(const SamplePoint& point, std::span<const CallFrame> stack);

  /// Overrides the name that the operating system gives the thread.
  void name_thread(std::uint64_t thread_id, std::string_view name);

  /// Writes the samples as Trace Event JSON, which DevTools and Perfetto load, and empties the
  /// sink. Throws `std::runtime_error` if a server uses the sink, or the stream fails.
  void write_trace(std::ostream& out);

 private:
  friend class Server;
  std::shared_ptr<embed::SampleStore> store_;
};

}  // namespace stackwire
