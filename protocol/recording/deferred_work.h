#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "profile/base/time.h"

/// How a request is served without a thread that waits: a handler asks the sources, and returns
/// what is left to do. Its caller decides where to wait, and on which thread to go on.
namespace stackwire {

/// The wait until some sources have answered, or until a deadline. Copies share it. Thread-safe.
class SourceWait {
 public:
  /// It is over at once, as is any wait with no source to wait for.
  SourceWait() : SourceWait(Duration{}) {}
  explicit SourceWait(Duration timeout);

  /// One more source has been asked, and will call `count_answer`.
  void expect_answer() const;
  void count_answer() const;

  [[nodiscard]] Timestamp deadline() const { return deadline_; }
  /// Returns when all have answered, or at the deadline.
  void block() const;
  /// `wake` is called, from any thread, as soon as all have answered. It must not block. A later
  /// call replaces it, and after that it is not called any more.
  void on_answered(std::function<void()> wake) const;

 private:
  struct Answers;
  std::shared_ptr<Answers> answers_;
  Timestamp deadline_;
};

/// How long a piece of work can take. A server queues each kind apart from the others.
enum class Effort : std::uint8_t {
  quick,  ///< It reads no profile and no file.
  light,  ///< It goes through a small profile, or touches a file.
  heavy,  ///< It goes through a large profile.
};

/// The effort of going through this many bytes of profiles. The bound is some 50,000 samples.
constexpr Effort effort_for(std::size_t bytes) {
  return bytes < (std::size_t{1} << 20) ? Effort::light : Effort::heavy;
}

/// What is left of a request: to wait for `sources`, and then to call `run`.
struct DeferredWork {
  SourceWait sources;
  /// Is asked after the wait, because a source may deliver most of its samples last. Never blocks.
  std::function<Effort()> effort;
  std::function<void()> run;

  /// For a caller whose thread may wait.
  void block_and_run() const {
    sources.block();
    run();
  }
};

}  // namespace stackwire
