#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "profile/native/machine/page_cache.h"
#include "profile/runtimes/cpython/layout.h"

namespace stackwire::runtimes::cpython {

/// The memory that is read for one sample. The thread waits meanwhile, so the pages are small.
using Pages = native::PageCache;
inline constexpr std::size_t kPageBytes = 1024;

/// Reads the objects and the thread states of one Python process. It is thread-safe.
class Objects {
 public:
  Objects(std::shared_ptr<const native::ProcessMemory> memory, const PythonLayout& layout)
      : memory_(std::move(memory)), layout_(layout) {}

  [[nodiscard]] const PythonLayout& layout() const { return layout_; }
  [[nodiscard]] const native::ProcessMemory& memory() const { return *memory_; }

  /// Returns a copy that reads through a new page cache, for a search that reads many words.
  [[nodiscard]] Objects cached() const {
    return {std::make_shared<const Pages>(*memory_, 4 * kPageBytes), layout_};
  }

  /// Returns 0 if the address is not mapped.
  [[nodiscard]] std::uint64_t word(std::uint64_t address) const {
    return memory_->value<std::uint64_t>(address).value_or(0);
  }

  /// Returns the content of a `str` as UTF-8. A path gets back the bytes that were not UTF-8.
  [[nodiscard]] std::optional<std::string> text(std::uint64_t object) const;
  /// Returns the content of a `bytes`.
  [[nodiscard]] std::optional<std::string> bytes(std::uint64_t object) const;

  /// Returns the value of an `int` that is not negative and below 2^30.
  [[nodiscard]] std::optional<std::int32_t> small_integer(std::uint64_t object) const;
  [[nodiscard]] std::uint64_t type_of(std::uint64_t object) const {
    return word(object + layout_.object.type);
  }
  /// Returns the start of the name of an object's type, such as "_asyncio.Task". The result is
  /// empty if it is no object.
  [[nodiscard]] std::string type_name(std::uint64_t object) const;
  /// Returns the word with this index after an object's header.
  [[nodiscard]] std::uint64_t field(std::uint64_t object, std::uint64_t index) const {
    return word(object + layout_.object.size + 8 * index);
  }

  /// A `Match` receives a key and the address of its value, and returns true to end the search.
  using Match = std::function<bool(std::uint64_t key, std::uint64_t value_address)>;
  /// `find_item` and `find_attribute` return the first value that matches, or 0.
  [[nodiscard]] std::uint64_t find_item(std::uint64_t dictionary, const Match& match) const;
  [[nodiscard]] std::uint64_t find_attribute(std::uint64_t instance, const Match& match) const;
  /// Returns the value of a key of a `dict`, or 0.
  [[nodiscard]] std::uint64_t item(std::uint64_t dictionary, std::string_view name) const;
  /// Returns the value of an attribute of an instance of a class written in Python, or 0.
  [[nodiscard]] std::uint64_t attribute(std::uint64_t instance, std::string_view name) const;
  /// Returns the value of an attribute that the instance's own class lists in `__slots__`, or 0.
  [[nodiscard]] std::uint64_t slot(std::uint64_t instance, std::string_view name) const;

  /// Returns the id by which the process knows the thread of a `PyThreadState`, or 0.
  [[nodiscard]] std::int32_t tid_of(std::uint64_t thread_state) const;
  /// Returns the id that the C library has for a `pthread_t`, or 0. Unlike Python's, a fork updates
  /// it.
  [[nodiscard]] std::int32_t tid_of_pthread(std::uint64_t pthread) const;

  /// If the futex is one of the GIL's, returns the state of the thread that has the GIL, or had it
  /// last.
  [[nodiscard]] std::optional<std::uint64_t> gil_holder(std::uint64_t futex,
                                                        std::uint64_t interpreter) const;

 private:
  /// `values` is 0 for a table that holds its own.
  [[nodiscard]] std::uint64_t look_up(std::uint64_t keys, std::uint64_t values, std::uint64_t limit,
                                      const Match& match) const;
  [[nodiscard]] std::uint64_t look_up_in(std::uint64_t dictionary, std::uint64_t limit,
                                         const Match& match) const;

  std::shared_ptr<const native::ProcessMemory> memory_;
  PythonLayout layout_;
};

}  // namespace stackwire::runtimes::cpython
