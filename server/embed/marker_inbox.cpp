#include "server/embed/marker_inbox.h"

#include <stackwire/markers.h>
#include <unistd.h>

#include <atomic>
#include <utility>

#include "profile/base/text.h"

namespace stackwire {
namespace embed {
namespace {

constexpr std::size_t kMaxMarkerBytes = 1024;

constinit std::atomic<MarkerInbox*> first_inbox = nullptr;

}  // namespace

MarkerInbox::MarkerInbox() {
  // A forked child must not take the lock: the thread that held it at the fork does not exist
  // there. With no inbox, `post` returns before it locks.
  [[maybe_unused]] static const int forgets_inboxes =
      pthread_atfork(nullptr, nullptr, [] { first_inbox = nullptr; });
  const MutexLock lock(mutex);
  next_ = first_inbox.exchange(this);
}

MarkerInbox::~MarkerInbox() {
  const MutexLock lock(mutex);
  if (first_inbox == this) first_inbox = next_;
  for (MarkerInbox* inbox = first_inbox; inbox != nullptr; inbox = inbox->next_) {
    if (inbox->next_ == this) inbox->next_ = next_;
  }
}

void MarkerInbox::post(std::string_view name, std::optional<Timestamp> start) {
  if (first_inbox == nullptr) return;
  const Timestamp now = monotonic_now();
  const Posted marker{
      std::string(utf8_prefix(name, kMaxMarkerBytes)), {start.value_or(now), now}, gettid()};
  const MutexLock lock(mutex);
  for (MarkerInbox* inbox = first_inbox; inbox != nullptr; inbox = inbox->next_) {
    if (inbox->posted_.size() < kMaxWaitingMarkers) {
      inbox->posted_.push_back(marker);
    } else {
      ++inbox->dropped_;
    }
  }
}

void MarkerInbox::hand_over(ProfileBuilder& batch, Pacing pacing) {
  MutexLock lock(mutex);
  std::vector<Posted> posted = std::exchange(posted_, {});
  batch.lose(loss::kTooManyMarkers, std::exchange(dropped_, 0));
  lock.unlock();
  const int pid = getpid();
  for (Posted& marker : posted) {
    batch.add_marker({.name = std::move(marker.name),
                      .time = marker.time,
                      .thread = batch.thread(batch.process(pid), marker.tid, pacing)});
  }
}

}  // namespace embed

void mark(std::string_view name) { embed::MarkerInbox::post(name, std::nullopt); }

MarkerScope::MarkerScope(std::string name)
    : name_(std::move(name)), start_(std::chrono::steady_clock::now()) {}

MarkerScope::~MarkerScope() {
  embed::MarkerInbox::post(name_, Timestamp(start_.time_since_epoch()));
}

}  // namespace stackwire
