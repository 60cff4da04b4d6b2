#include "server/sources/dial_in/runtimes.h"

#include <fmt/core.h>

#include "profile/base/error.h"
#include "server/sources/dial_in/dial_in_source.h"

namespace stackwire::dial_in {

DialInSource& Runtimes::admit(const Process& process, Outbox& outbox) {
  const MutexLock lock(mutex_);
  const bool is_full = runtimes_.size() == kMaxRuntimes;
  DialInSource* vacant = nullptr;
  for (DialInSource* runtime : runtimes_) {
    if (runtime->presence() != Presence::gone) continue;
    if (runtime->process().name == process.name || (is_full && vacant == nullptr)) vacant = runtime;
  }
  if (vacant != nullptr) {
    vacant->attach(process, outbox);
    return *vacant;
  }
  if (is_full)
    throw Error(fmt::format("{} runtimes are connected, which is the limit", kMaxRuntimes));

  auto source = std::make_unique<DialInSource>();
  DialInSource& runtime = *source;
  runtime.attach(process, outbox);
  service_.targets.add(live_target(std::move(source)));
  runtimes_.push_back(&runtime);
  return runtime;
}

}  // namespace stackwire::dial_in
