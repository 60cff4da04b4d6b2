#pragma once

#include <stackwire/server.h>
#include <ucontext.h>

#include <atomic>
#include <deque>

#include "compiler.h"

namespace tiny {

/// Runs a program's fibers on the calling thread, and samples them at safepoints.
class Machine {
 public:
  Machine(Program program, stackwire::SampleSink& sink);

  stackwire::RuntimeSampler sampler();
  /// Runs each fiber until it yields, and then sleeps.
  void run_frame();

 private:
  struct Fiber {
    std::uint64_t id;
    std::size_t word;
    std::vector<char> stack = std::vector<char>(std::size_t{1} << 20);
    ucontext_t context = {};
    std::vector<std::int64_t> values = {};
    /// The call stack, outermost frame first.
    std::vector<stackwire::InternedFrame> calls = {};

    std::int64_t pop();
  };

  static void fiber_main();
  void call(Fiber& fiber, const Word& word);
  void execute(Fiber& fiber, const Word& word);
  void allocate(Fiber& fiber);
  void safepoint(const Fiber& fiber);

  Program program_;
  std::deque<Fiber> fibers_;
  Fiber* running_ = nullptr;
  ucontext_t scheduler_ = {};
  std::vector<std::string> heap_;

  stackwire::SampleSink& sink_;
  stackwire::SampledThread thread_;
  stackwire::InternedFrame collector_frame_;
  /// The sampling interval, or zero when not recording.
  std::atomic<std::chrono::nanoseconds> interval_ = {};
  std::chrono::steady_clock::time_point next_sample_;
  std::uint64_t safepoints_ = 0;
};

}  // namespace tiny
