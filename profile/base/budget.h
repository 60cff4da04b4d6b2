#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <string>
#include <string_view>
#include <utility>

/// Bounds the time and the memory that reading a profile takes, while it is being read.
///
/// A small file can refer to a long name or a deep stack many times, so its size does not bound the
/// work. Readers report their work with `spend`, and are interrupted by `Exceeded`. The limits
/// belong to the thread, so that no reader has to pass them on.
namespace stackwire::budget {

/// Thrown when a limit is exceeded. It does not derive from `Error`, because a reader would count
/// that as one bad record and continue.
class Exceeded : public std::bad_alloc {
 public:
  explicit Exceeded(std::string message) : message_(std::move(message)) {}
  [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

/// While this object exists, the thread's work may grow only in proportion to its input.
class ExpansionLimit {
 public:
  explicit ExpansionLimit(std::size_t input_bytes);
  ExpansionLimit(const ExpansionLimit&) = delete;
  ~ExpansionLimit();
};

/// Raises the `ExpansionLimit` for input that a reader has decompressed or opened by itself.
void add_input(std::size_t bytes);

/// Measures what a reader really uses. That needs the operating system, so the server supplies it.
class Meter {
 public:
  /// Throws `Exceeded` if the reader must stop, or cannot have this many more bytes.
  virtual void check(std::size_t more_bytes) = 0;
  [[nodiscard]] virtual std::size_t bytes_left() = 0;

 protected:
  ~Meter() = default;
};

/// Installs a meter for the thread while this object exists. A null meter suspends the current one.
class Metered {
 public:
  explicit Metered(Meter* meter);
  Metered(const Metered&) = delete;
  ~Metered();

 private:
  Meter* outer_;
};

/// Call this before allocating a large amount of memory at once. Throws `Exceeded`.
void expect_bytes(std::size_t bytes);
/// Returns the bytes that the reader may still allocate, or `SIZE_MAX` if no meter is installed.
std::size_t bytes_left();

namespace detail {
[[gnu::tls_model("initial-exec")]] inline constinit thread_local std::int64_t steps_to_check = 0;
[[gnu::cold]] void check();
}  // namespace detail

/// Charges work to the budget. A step is one frame, sample, record or JSON value. This is cheap
/// enough for the innermost loop. Throws `Exceeded`.
inline void spend(std::size_t steps = 1) {
  detail::steps_to_check -= static_cast<std::int64_t>(steps);
  if (detail::steps_to_check < 0) detail::check();
}

/// Charges the cost of hashing, comparing or copying this many bytes.
inline void spend_bytes(std::size_t bytes) {
  constexpr std::size_t kBytesInAStep = 32;
  spend(1 + bytes / kBytesInAStep);
}

/// Text that is stored costs memory as well as time, so it counts four times as much as a lookup.
inline void spend_on_stored_text(std::string_view text) { spend_bytes(4 * text.size()); }

}  // namespace stackwire::budget
