#include "protocol/recording/deferred_work.h"

#include <condition_variable>

#include "profile/base/check.h"
#include "profile/base/mutex.h"

namespace stackwire {

struct SourceWait::Answers {
  Mutex mutex;
  std::condition_variable_any complete;
  std::size_t missing STACKWIRE_GUARDED_BY(mutex) = 0;
  std::function<void()> wake STACKWIRE_GUARDED_BY(mutex);
};

SourceWait::SourceWait(Duration timeout)
    : answers_(std::make_shared<Answers>()), deadline_(monotonic_now() + timeout) {}

void SourceWait::expect_answer() const {
  const MutexLock lock(answers_->mutex);
  ++answers_->missing;
}

void SourceWait::count_answer() const {
  const MutexLock lock(answers_->mutex);
  STACKWIRE_ASSERT(answers_->missing > 0);
  if (--answers_->missing > 0) return;
  answers_->complete.notify_all();
  if (answers_->wake) answers_->wake();
}

void SourceWait::block() const {
  MutexLock lock(answers_->mutex);
  answers_->complete.wait_for(
      lock, deadline_ - monotonic_now(),
      [this]() STACKWIRE_REQUIRES(answers_->mutex) { return answers_->missing == 0; });
}

void SourceWait::on_answered(std::function<void()> wake) const {
  const MutexLock lock(answers_->mutex);
  answers_->wake = std::move(wake);
  if (answers_->wake && answers_->missing == 0) answers_->wake();
}

}  // namespace stackwire
