#include <fmt/core.h>
#include <stackwire/fibers.h>
#include <stackwire/samples.h>
#include <unistd.h>

#include "profile/base/error.h"
#include "server/embed/tag_slot.h"

// These functions must not be inline. A compiler may reuse the address of a thread-local variable
// across a call, but after a stack switch the fiber may be running on another thread.
namespace stackwire {
namespace {

embed::TagWord checked_fiber_id(std::uint64_t id) {
  if (id != 0 && id <= embed::kFiberField.largest()) return embed::kFiberField.pack(id);
  throw Error(fmt::format("cannot use {} as a fiber's id: it must be from 1 to 2^48 - 1", id));
}

}  // namespace

TagScope::TagScope(VmTag tag) noexcept
    : field_(embed::kVmTagField.mask()),
      previous_(embed::exchange_tags(field_, embed::kVmTagField.pack(tag))) {}

TagScope::TagScope(UserTag tag) noexcept
    : field_(embed::kUserTagField.mask()),
      previous_(embed::exchange_tags(field_, embed::kUserTagField.pack(tag))) {}

TagScope::~TagScope() { embed::exchange_tags(field_, previous_); }

FiberScope::FiberScope(std::uint64_t id)
    : previous_(embed::exchange_tags(embed::kFiberField.mask(), checked_fiber_id(id))) {}

FiberScope::~FiberScope() { embed::exchange_tags(embed::kFiberField.mask(), previous_); }

StackSwitch::StackSwitch() noexcept : suspended_(embed::exchange_tags(~embed::TagWord{0}, 0)) {}

StackSwitch::~StackSwitch() { embed::exchange_tags(~embed::TagWord{0}, suspended_); }

SampledThread::SampledThread() noexcept : slot_(&embed::own_tag_slot()), tid_(gettid()) {}

SamplePoint SampledThread::now() const noexcept {
  const embed::TagWord word = slot_->word;
  // Once the thread has exited its slot may belong to another thread, whose tags are not ours.
  SamplePoint point = embed::point_with(slot_->tid == tid_ ? word : 0);
  point.time = std::chrono::steady_clock::now();
  point.thread_id = static_cast<std::uint64_t>(tid_);
  return point;
}

}  // namespace stackwire
