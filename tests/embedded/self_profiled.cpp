// A program whose tags and fibers are known in advance, and which serves its own native stacks:
// self_profiled tags|fibers. It prints the server's address, and runs until it is killed.
#include <pthread.h>
#include <stackwire/fibers.h>
#include <stackwire/markers.h>
#include <stackwire/server.h>

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <deque>
#include <iostream>
#include <mutex>
#include <random>
#include <thread>

namespace context = boost::context;

// The functions that the tests look for have plain names, and each has a frame of its own.

[[gnu::noinline]] void spin(std::uint64_t steps) {
  for (std::uint64_t step = 0; step < steps; ++step) asm volatile("");
}

template <int N>
[[gnu::noinline]] void work(std::uint64_t steps) {
  spin(steps);
  asm volatile("" : : "i"(N));  // Neither a tail call, nor the same code as another's.
}

/// Far shorter than the time between two samples, and never in step with them.
std::uint64_t some_steps(std::minstd_rand& random) { return 200 + random() % 2000; }

[[noreturn]] void run_tags() {
  const stackwire::UserTag parse = stackwire::user_tag("parse");
  const stackwire::UserTag paint = stackwire::user_tag("paint");
  // It is set before any recording starts, and never changes.
  const stackwire::TagScope in_runtime(stackwire::VmTag::runtime);
  for (std::minstd_rand random;;) {
    const stackwire::MarkerScope frame("frame");
    stackwire::mark("tick");
    for (int i = 0; i < 1000; ++i) {
      const std::uint64_t steps = some_steps(random);
      const stackwire::TagScope parsing(parse);
      work<1>(steps * 4);
      {
        const stackwire::TagScope painting(paint);
        work<2>(steps * 3);
      }
      work<1>(steps * 3);
    }
  }
}

void switch_to(context::fiber& other) {
  const stackwire::StackSwitch switching;
  other = std::move(other).resume();
}

/// Fiber N does N units of work<N> in each turn, under a tag that it sets once.
template <int N>
context::fiber make_fiber() {
  return {std::allocator_arg, context::protected_fixedsize_stack(), [](context::fiber&& scheduler) {
            const stackwire::FiberScope fiber(N);
            const stackwire::TagScope tagged(stackwire::user_tag("of " + std::to_string(N)));
            for (std::minstd_rand random(N); scheduler; switch_to(scheduler)) {
              work<N>(some_steps(random) * 10 * N);
            }
            return std::move(scheduler);
          }};
}

[[noreturn]] void run_fibers() {
  std::mutex mutex;
  std::deque<context::fiber> ready;
  for (const auto make : {make_fiber<1>, make_fiber<2>, make_fiber<3>, make_fiber<4>}) {
    ready.push_back(make());
  }
  const auto schedule = [&](const char* name) {
    pthread_setname_np(pthread_self(), name);
    for (context::fiber fiber;; switch_to(fiber)) {
      work<0>(2000);
      const std::scoped_lock lock(mutex);
      if (fiber) ready.push_back(std::move(fiber));
      fiber = std::move(ready.front());
      ready.pop_front();
    }
  };
  for (const char* name : {"left", "right"}) std::thread(schedule, name).detach();
  while (true) pause();
}

int main(int argc, char** argv) {
  const stackwire::Server server(
      {.native = true, .port = 0, .log = [](auto, std::string_view line) {
         std::cerr << std::string(line) + '\n';
       }});
  std::cerr << "Or open " + server.page_url() + '\n';
  if (argc > 1 && std::string_view(argv[1]) == "fibers") run_fibers();
  run_tags();
}
