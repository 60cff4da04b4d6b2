#pragma once

#include <coroutine>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace stackwire {

/// A writer yields a piece once it has this many bytes. The last item may take it beyond that size.
inline constexpr std::size_t kPieceBytes = std::size_t{256} << 10;

/// A coroutine that produces output in pieces, each on demand. Arguments that it takes by reference
/// must outlive it.
class OutputGenerator {
 public:
  struct promise_type {  // NOLINT(readability-identifier-naming): the language chooses this name.
    std::string piece;
    std::exception_ptr failure;

    OutputGenerator get_return_object() { return OutputGenerator(*this); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(std::string value) noexcept {
      piece = std::move(value);
      return {};
    }
    void return_void() noexcept {}
    void unhandled_exception() noexcept { failure = std::current_exception(); }
  };

  /// Returns the next piece, or nothing at the end of the output.
  std::optional<std::string> next() {
    const Handle handle = Handle::from_promise(*promise_);
    if (!handle.done()) handle.resume();
    if (promise_->failure) std::rethrow_exception(std::exchange(promise_->failure, nullptr));
    if (handle.done()) return std::nullopt;
    return std::move(promise_->piece);
  }

  /// Keeps `owner` alive for as long as the output, for a coroutine that refers to what it owns.
  OutputGenerator holding(std::shared_ptr<const void> owner) && {
    owner_ = std::move(owner);
    return std::move(*this);
  }

  /// Returns all remaining output as one string.
  std::string join() {
    std::string whole;
    while (const auto piece = next()) whole += *piece;
    return whole;
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  struct Destroy {
    void operator()(promise_type* promise) const { Handle::from_promise(*promise).destroy(); }
  };

  explicit OutputGenerator(promise_type& promise) : promise_(&promise) {}

  std::shared_ptr<const void> owner_;
  std::unique_ptr<promise_type, Destroy> promise_;
};

}  // namespace stackwire
