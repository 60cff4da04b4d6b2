#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "profile/base/time.h"

/// Serves requests without blocking a thread. A handler sends its requests to the sources and
/// returns the remaining work. The caller decides where to wait, and on which thread to continue.
namespace stackwire {

/// A wait for several sources to answer, with a deadline. Copies share their state. Thread-safe.
class SourceWait {
 public:
  /// A wait with no sources, which is over at once.
  SourceWait() : SourceWait(Duration{}) {}
  explicit SourceWait(Duration timeout);

  /// Registers one more source, which will call `count_answer`.
  void expect_answer() const;
  void count_answer() const;

  [[nodiscard]] Timestamp deadline() const { return deadline_; }
  /// Returns when all have answered, or at the deadline.
  void block() const;
  /// Sets a callback that runs, on any thread, once all sources have answered. It must not block. A
  /// later call replaces the callback, and the old one is then never called.
  void on_answered(std::function<void()> wake) const;

 private:
  struct Answers;
  std::shared_ptr<Answers> answers_;
  Timestamp deadline_;
};

/// The expected cost of a piece of work. The server has a separate queue for each level.
enum class Effort : std::uint8_t {
  quick,  ///< Reads no profile and no file.
  light,  ///< Processes a small profile, or accesses a file.
  heavy,  ///< Processes a large profile.
};

/// The effort of processing this many bytes of profiles. The threshold is about 50,000 samples.
constexpr Effort effort_for(std::size_t bytes) {
  return bytes < (std::size_t{1} << 20) ? Effort::light : Effort::heavy;
}

/// The rest of a request: wait for `sources`, and then call `run`.
struct DeferredWork {
  SourceWait sources;
  /// Called after the wait, because a source may deliver most of its samples at the end. It never
  /// blocks.
  std::function<Effort()> effort;
  std::function<void()> run;
};

}  // namespace stackwire
