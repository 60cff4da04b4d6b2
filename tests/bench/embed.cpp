// The cost of a tag scope and of a sample through the library's interface, each beside what a
// runtime would write for itself. It links to libstackwire.so, as an embedder does.
#include <benchmark/benchmark.h>
#include <stackwire/fibers.h>
#include <stackwire/server.h>

#include <cstdio>
#include <mutex>
#include <random>

namespace {

using Clock = std::chrono::steady_clock;

/// A server that records this process's native stacks, as long as this lives.
class NativeRecording {
 public:
  NativeRecording() {
    const std::string start =
        "curl -sfo /dev/null -X POST " + server_.page_url() + "api/targets/default/start";
    if (std::system(start.c_str()) != 0) throw std::runtime_error("this failed: " + start);
  }

 private:
  stackwire::Server server_{{.native = true, .port = 0}};
};

void tag_scope(benchmark::State& state) {
  const stackwire::UserTag tag = stackwire::user_tag("work");
  for ([[maybe_unused]] auto step : state) const stackwire::TagScope scope(tag);
}

void tag_scope_recorded(benchmark::State& state) {
  const NativeRecording recording;
  tag_scope(state);
}

void stack_switch_recorded(benchmark::State& state) {
  const NativeRecording recording;
  const stackwire::FiberScope fiber(1);
  for ([[maybe_unused]] auto step : state) const stackwire::StackSwitch switching;
}

/// The least that a scope of a tracing profiler costs.
void peer_two_clock_reads(benchmark::State& state) {
  for ([[maybe_unused]] auto step : state) benchmark::DoNotOptimize(Clock::now() - Clock::now());
}

constexpr std::size_t kSamples = 1'000'000;
constexpr std::size_t kStacks = 2000;

/// Stacks of 8 to 40 frames, out of 500 functions.
struct Workload {
  Workload() {
    std::minstd_rand random;
    for (std::string& name : names) name = "function" + std::to_string(random());
    for (auto& stack : stacks) {
      stack.resize(8 + random() % 33);
      for (stackwire::CallFrame& frame : stack) {
        frame = {.name = names[random() % names.size()], .url = "file:///app/main.js"};
      }
    }
  }

  /// Gives `add` the samples of four threads, each with the number of a stack.
  void run(const auto& add) const {
    std::minstd_rand random;
    for (std::size_t i = 0; i < kSamples; ++i) {
      add({.time = Clock::time_point(std::chrono::microseconds(250 * i)),
           .thread_id = i % 4,
           .vm_tag = stackwire::VmTag::runtime},
          random() % kStacks);
    }
  }

  std::vector<std::string> names{500};
  std::vector<std::vector<stackwire::CallFrame>> stacks{kStacks};
};

/// `prepare` gives what adds a sample, with a new store each time.
void measure_samples(benchmark::State& state, const auto& prepare) {
  const Workload workload;
  for ([[maybe_unused]] auto step : state) {
    state.PauseTiming();
    const auto add = prepare(workload);
    state.ResumeTiming();
    workload.run(add);
  }
  state.SetItemsProcessed(state.iterations() * std::int64_t{kSamples});
}

auto interned_samples(const Workload& workload) {
  auto sink = std::make_shared<stackwire::SampleSink>("bench");
  std::vector<std::vector<stackwire::InternedFrame>> stacks;
  for (const auto& stack : workload.stacks) {
    stacks.emplace_back();
    for (const stackwire::CallFrame& frame : stack) stacks.back().push_back(sink->intern(frame));
  }
  return [sink, stacks](const stackwire::SamplePoint& point, std::size_t i) {
    sink->add(point, stacks[i]);
  };
}

auto named_samples(const Workload& workload) {
  auto sink = std::make_shared<stackwire::SampleSink>("bench");
  return [sink, &workload](const stackwire::SamplePoint& point, std::size_t i) {
    sink->add(point, workload.stacks[i]);
  };
}

/// How React Native's RuntimeSamplingProfile holds its samples.
auto peer_vector_of_frames(const Workload& workload) {
  struct Store {
    std::mutex mutex;
    std::vector<std::pair<stackwire::SamplePoint, std::vector<stackwire::CallFrame>>> samples;
  };
  auto store = std::make_shared<Store>();
  return [store, &workload](const stackwire::SamplePoint& point, std::size_t i) {
    const std::scoped_lock lock(store->mutex);
    store->samples.emplace_back(point, workload.stacks[i]);
  };
}

BENCHMARK(tag_scope);
BENCHMARK(tag_scope_recorded);
BENCHMARK(stack_switch_recorded);
BENCHMARK(peer_two_clock_reads);
BENCHMARK_CAPTURE(measure_samples, interned, interned_samples)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(measure_samples, named, named_samples)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(measure_samples, peer_vector_of_frames, peer_vector_of_frames)
    ->Unit(benchmark::kMillisecond);

}  // namespace
