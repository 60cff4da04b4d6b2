#include "server/embed/sample_store.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "profile/base/error.h"
#include "protocol/recording/sampler.h"
#include "server/system/procfs.h"

namespace stackwire::embed {
namespace {

constexpr DiagnosticKind kFrameNotInterned{
    "frame_not_interned",
    "Samples were dropped because they have a frame that this sink did not intern."};

FunctionKind kind_of(CallFrame::Kind kind) {
  switch (kind) {
    case CallFrame::Kind::native: return FunctionKind::native;
    case CallFrame::Kind::host: return FunctionKind::host;
    case CallFrame::Kind::garbage_collector: return FunctionKind::gc;
    default: return FunctionKind::script;
  }
}

FunctionView view_of(const CallFrame& frame) {
  const FunctionKind kind = kind_of(frame.kind);
  return {
      .kind = kind,
      .name = kind == FunctionKind::gc && frame.name.empty() ? kGarbageCollectorName : frame.name,
      .url = frame.url,
      .script_id = frame.script_id,
      .line = frame.line,
      .column = frame.column};
}

}  // namespace

InternedFrame SampleStore::intern(const CallFrame& frame) {
  const MutexLock lock(mutex_);
  if (interned_.draft().functions.size() == kMaxInternedFrames) {
    throw Error(fmt::format("cannot intern a frame: the limit is {}", kMaxInternedFrames));
  }
  return static_cast<InternedFrame>(interned_.function(view_of(frame)));
}

bool SampleStore::has_room() {
  if (batch_->samples < kMaxRecordedRows) return true;
  batch_->builder.lose(loss::kRecordingFull);
  return false;
}

std::optional<StackId> SampleStore::stack_of(std::span<const InternedFrame> stack, bool truncated) {
  const std::vector<Function>& known = interned_.draft().functions;
  frames_of_sample_.clear();
  for (const InternedFrame frame : stack.first(std::min(stack.size(), kMaxSinkDepth))) {
    if (index_of(frame) >= known.size()) return std::nullopt;
    const auto [entry, added] = batch_->frames.try_emplace(frame);
    if (added) entry->second = batch_->builder.function(view(known[index_of(frame)]));
    frames_of_sample_.push_back(entry->second);
  }
  return batch_->builder.stack(frames_of_sample_, truncated || stack.size() > kMaxSinkDepth);
}

std::optional<StackId> SampleStore::remembered_stack_of(std::span<const InternedFrame> stack) {
  if (const std::optional<StackId> known = batch_->stacks.find(stack)) return known;
  const std::optional<StackId> found = stack_of(stack, false);
  if (found) batch_->stacks.remember(stack, *found);
  return found;
}

void SampleStore::add(const SamplePoint& point, std::span<const InternedFrame> stack) {
  const MutexLock lock(mutex_);
  if (!has_room()) return;
  add_sample(point, point.truncated ? stack_of(stack, true) : remembered_stack_of(stack));
}

void SampleStore::add(const SamplePoint& point, std::span<const CallFrame> stack) {
  const MutexLock lock(mutex_);
  if (!has_room()) return;
  frames_of_sample_.clear();
  for (const CallFrame& frame : stack.first(std::min(stack.size(), kMaxSinkDepth))) {
    frames_of_sample_.push_back(batch_->builder.function(view_of(frame)));
  }
  const bool truncated = point.truncated || stack.size() > kMaxSinkDepth;
  add_sample(point, batch_->builder.stack(frames_of_sample_, truncated));
}

void SampleStore::add_sample(const SamplePoint& point, std::optional<StackId> stack) {
  ProfileBuilder& builder = batch_->builder;
  Sample sample{.count = 0};
  if (stack) {
    sample = {.labels = batch_->tags.labels_of(point, builder)};
    sample.stack =
        point.exit_frame
            ? builder.with_exit_frame(*stack, builder.draft().label_value(sample.labels, kVmTagKey))
            : *stack;
  } else {
    // The bad sample is kept as idle time. Otherwise the one before it would last until the next.
    builder.lose(loss::kBadRecord);
    builder.warn(kFrameNotInterned());
  }
  sample.time = Timestamp(point.time.time_since_epoch());
  const auto [thread, is_new] = batch_->threads.try_emplace(point.thread_id);
  if (is_new) {
    thread->second = builder.thread(builder.process(getpid()), point.thread_id, Pacing::observed);
  }
  builder.add_sample(thread->second, sample);
  ++batch_->samples;
}

void SampleStore::name_thread(std::uint64_t thread_id, std::string_view name) {
  const MutexLock lock(mutex_);
  thread_names_[thread_id] = name;
}

ProfileBuilder SampleStore::take() {
  auto batch = std::make_unique<PendingProfile>();
  {
    const MutexLock lock(mutex_);
    std::swap(batch, batch_);
  }
  return std::move(batch->builder);
}

void SampleStore::write_names(ProfileBuilder& batch) {
  const std::vector<Thread>& threads = batch.draft().threads;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    const std::uint64_t tid = threads[i].tid;
    batch.set_name(threads[i].process, name_);
    if (const MutexLock lock(mutex_); thread_names_.contains(tid)) {
      batch.set_name(ThreadIndex(i), thread_names_[tid]);
    }
    if (!threads[i].name.empty() || !std::in_range<int>(tid)) continue;
    if (const auto status = procfs::status(getpid(), static_cast<int>(tid))) {
      batch.set_name(ThreadIndex(i), status->name);
    }
  }
}

}  // namespace stackwire::embed
