#include "machine.h"

#include <stackwire/fibers.h>
#include <stackwire/markers.h>

#include <thread>

namespace tiny {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kHeapCells = 300'000;
constexpr std::size_t kMaxCalls = 1000;

/// makecontext cannot pass a pointer, so a new fiber finds its machine here.
thread_local Machine* this_machine = nullptr;

void switch_stacks(ucontext_t& from, const ucontext_t& to) {
  const stackwire::StackSwitch switching;
  swapcontext(&from, &to);
}

}  // namespace

Machine::Machine(Program program, stackwire::SampleSink& sink)
    : program_(std::move(program)),
      sink_(sink),
      collector_frame_(sink.intern({.kind = stackwire::CallFrame::Kind::garbage_collector})) {
  for (const std::size_t word : program_.spawned) {
    Fiber& fiber = fibers_.emplace_back(Fiber{fibers_.size() + 1, word});
    getcontext(&fiber.context);
    fiber.context.uc_stack.ss_sp = fiber.stack.data();
    fiber.context.uc_stack.ss_size = fiber.stack.size();
    makecontext(&fiber.context, fiber_main, 0);
  }
}

stackwire::RuntimeSampler Machine::sampler() {
  return {.sink = &sink_,
          .start = [this](std::chrono::nanoseconds interval) { interval_ = interval; },
          .stop = [this] { interval_ = 0ns; }};
}

void Machine::safepoint(const Fiber& fiber) {
  if (++safepoints_ % 256 != 0) return;
  const std::chrono::nanoseconds interval = interval_;
  if (interval == 0ns) return;
  const stackwire::SamplePoint point = thread_.now();
  if (point.time < next_sample_) return;
  next_sample_ = point.time + interval;
  sink_.add(point, std::vector(fiber.calls.rbegin(), fiber.calls.rend()));
}

void Machine::run_frame() {
  this_machine = this;
  {
    const stackwire::MarkerScope frame("frame");
    for (Fiber& fiber : fibers_) {
      running_ = &fiber;
      switch_stacks(scheduler_, fiber.context);
    }
  }
  const stackwire::TagScope resting(stackwire::VmTag::idle);
  // No safepoint follows while the machine sleeps, so an empty stack ends the last sample.
  if (interval_.load() != 0ns) sink_.add(thread_.now(), std::span<stackwire::InternedFrame>());
  std::this_thread::sleep_for(20ms);
}

void Machine::fiber_main() {
  Machine& machine = *this_machine;
  Fiber& fiber = *machine.running_;
  const stackwire::FiberScope running(fiber.id);
  const stackwire::TagScope interpreting(stackwire::vm_tag("Interpret"));
  while (true) {
    machine.call(fiber, machine.program_.words[fiber.word]);
    switch_stacks(fiber.context, machine.scheduler_);
  }
}

std::int64_t Machine::Fiber::pop() {
  const std::int64_t top = values.at(values.size() - 1);
  values.pop_back();
  return top;
}

// NOLINTBEGIN(misc-no-recursion): kMaxCalls bounds it.
void Machine::call(Fiber& fiber, const Word& word) {
  if (fiber.calls.size() == kMaxCalls) throw std::runtime_error("the calls are too deep");
  std::optional<stackwire::TagScope> tagged;
  if (word.tag != stackwire::UserTag::none) tagged.emplace(word.tag);
  fiber.calls.push_back(word.frame);
  safepoint(fiber);
  execute(fiber, word);
  fiber.calls.pop_back();
}

void Machine::execute(Fiber& fiber, const Word& word) {
  const auto push = [&](std::int64_t value) { fiber.values.push_back(value); };
  for (std::size_t next = 0; next < word.code.size();) {
    const auto [op, operand] = word.code[next++];
    const bool takes_two = op == Op::swap || op == Op::add || op == Op::subtract || op == Op::less;
    const bool takes_one = op == Op::skip_unless || op == Op::dup || op == Op::drop;
    const std::int64_t top = takes_one || takes_two ? fiber.pop() : 0;
    const std::int64_t below = takes_two ? fiber.pop() : 0;
    switch (op) {
      case Op::push: push(operand); break;
      case Op::call: call(fiber, program_.words[operand]); break;
      case Op::skip_unless: next = top != 0 ? next : operand; break;
      case Op::exit: return;
      case Op::dup: fiber.values.insert(fiber.values.end(), 2, top); break;
      case Op::drop: break;
      case Op::swap: fiber.values.insert(fiber.values.end(), {top, below}); break;
      case Op::add: push(below + top); break;
      case Op::subtract: push(below - top); break;
      case Op::less: push(below < top ? 1 : 0); break;
      case Op::allocate: allocate(fiber); break;
    }
  }
}
// NOLINTEND(misc-no-recursion)

/// Allocates a cell. Words cannot hold references to cells, so a collection frees them all.
void Machine::allocate(Fiber& fiber) {
  heap_.emplace_back(64, 'x');
  if (heap_.size() < kHeapCells) return;
  stackwire::mark("heap is full");
  const stackwire::TagScope collecting(stackwire::VmTag::gc);
  fiber.calls.push_back(collector_frame_);
  for (; !heap_.empty(); heap_.pop_back()) safepoint(fiber);
  fiber.calls.pop_back();
}

}  // namespace tiny
