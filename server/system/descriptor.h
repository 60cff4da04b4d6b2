#pragma once

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <span>
#include <string>
#include <system_error>
#include <utility>

#include "profile/base/error.h"
#include "profile/base/time.h"

namespace stackwire {

/// Owns a file descriptor. A negative number means that there is none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// A path that refers to the descriptor's file for as long as the descriptor is open.
inline std::string path_of_descriptor(int descriptor) {
  return "/proc/thread-self/fd/" + std::to_string(descriptor);
}

/// Waits until one of the descriptors is ready, a signal comes or the time is up.
inline void poll_for(std::span<pollfd> watched, Duration longest) {
  longest = std::max(longest, Duration{});
  const auto seconds = std::chrono::floor<std::chrono::seconds>(longest);
  const timespec timeout{seconds.count(), (longest - seconds).count()};
  ppoll(watched.data(), watched.size(), &timeout, nullptr);
}

/// An error such as "out.json: No space left on device".
inline Error system_failure(std::string_view what, int error = errno) {
  return Error{std::string(what) + ": " + std::generic_category().message(error)};
}

}  // namespace stackwire
