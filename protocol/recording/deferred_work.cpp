#include "protocol/recording/deferred_work.h"

#include <condition_variable>
#include <mutex>

namespace stackwire {

struct SourceWait::Answers {
  std::mutex mutex;
  std::condition_variable complete;
  std::size_t missing = 0;
  std::function<void()> wake;
};

SourceWait::SourceWait(Duration timeout)
    : answers_(std::make_shared<Answers>()), deadline_(monotonic_now() + timeout) {}

void SourceWait::expect_answer() const {
  const std::scoped_lock lock(answers_->mutex);
  ++answers_->missing;
}

void SourceWait::count_answer() const {
  const std::scoped_lock lock(answers_->mutex);
  if (--answers_->missing > 0) return;
  answers_->complete.notify_all();
  if (answers_->wake) answers_->wake();
}

void SourceWait::block() const {
  std::unique_lock lock(answers_->mutex);
  answers_->complete.wait_for(lock, deadline_ - monotonic_now(),
                              [this] { return answers_->missing == 0; });
}

void SourceWait::on_answered(std::function<void()> wake) const {
  const std::scoped_lock lock(answers_->mutex);
  answers_->wake = std::move(wake);
  if (answers_->wake && answers_->missing == 0) answers_->wake();
}

}  // namespace stackwire
