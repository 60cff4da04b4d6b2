#pragma once

#include <set>

#include "profile/capture/live_blocks.h"
#include "server/sources/remote/heap_readings.h"
#include "server/sources/remote/pending_samples.h"
#include "server/sources/remote/rpc.h"
#include "server/sources/runtime_sources.h"

namespace stackwire::remote {

/// The HeapProfiler domain of one JavaScript thread. Nothing here waits.
/// https://chromedevtools.github.io/devtools-protocol/v8/HeapProfiler/
class SampledObjects {
 public:
  /// Starts sampling. The process's pid may become known later, but before the first reply.
  SampledObjects(ObjectSampling sampling, PendingSamples& pending,
                 std::function<ThreadIdentity()> identity, RpcSender request);

  /// Reads the samples if that is due.
  void poll();
  void fetch() { read(false); }
  void stop() { read(true); }
  /// Call this when the thread ends. The objects that were live at the last reading count as never
  /// freed.
  void end();

 private:
  void start();
  void read(bool is_last);
  void add_profile(const Bytes& reply, Timestamp time);

  bool keeps_collected_;
  PendingSamples& pending_;
  std::function<ThreadIdentity()> identity_;
  RpcSender request_;
  HeapReadings readings_;
  Timestamp last_reading_ = monotonic_now();
  std::int64_t pid_ = 0;
  LiveBlocks blocks_;
  /// The ordinals of the samples that the last reading had, and the highest so far.
  std::set<std::uint64_t> held_;
  std::uint64_t last_ordinal_ = 0;
};

}  // namespace stackwire::remote
