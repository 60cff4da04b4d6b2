#pragma once

#include <thread>

#include "server/capture/perf/perf_events.h"
#include "server/capture/runtimes/script_readers.h"

/// The threads that empty the rings between the capture thread's turns.
namespace stackwire::native {

/// Starts a thread that copies a ring whenever it is a quarter full, so that none overflows while
/// the capture thread is busy.
std::jthread start_overflow_reader(const std::vector<std::shared_ptr<PerfRing>>& rings);

/// Starts a thread on the ring's CPU that each tick of `events` wakes. It takes that CPU from the
/// sampled thread, which therefore stands still where its sample was taken, without being traced.
/// Frames that change too fast to be read from a running thread are read then, as often as the plan
/// allows.
std::jthread start_tick_reader(std::shared_ptr<PerfRing> ring, std::vector<int> events,
                               ScriptReaders& scripts, const CapturePlan& plan);

}  // namespace stackwire::native
