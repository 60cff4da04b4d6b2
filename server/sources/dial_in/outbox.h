#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "profile/base/mutex.h"

namespace stackwire::dial_in {

/// The messages that wait to be sent to a runtime. Thread-safe.
class Outbox {
 public:
  /// `wake` is called after each message is added, and must not block.
  explicit Outbox(std::function<void()> wake) : wake_(std::move(wake)) {}

  void push(std::string message) {
    const MutexLock lock(mutex_);
    messages_.push_back(std::move(message));
    wake_();
  }

  std::optional<std::string> pop() {
    const MutexLock lock(mutex_);
    if (messages_.empty()) return std::nullopt;
    std::string message = std::move(messages_.front());
    messages_.pop_front();
    return message;
  }

  [[nodiscard]] std::size_t size() const {
    const MutexLock lock(mutex_);
    return messages_.size();
  }

 private:
  std::function<void()> wake_;
  mutable Mutex mutex_;
  std::deque<std::string> messages_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire::dial_in
