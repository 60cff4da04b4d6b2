#pragma once

#include <array>

#include "profile/native/splice/script_reader.h"

namespace stackwire::runtimes::go {

/// The later fields of a `g`. They have moved between versions, but in groups that can be told by
/// their values, so stripped programs of any version are read without a table of offsets.
class GoroutineRecord {
 public:
  enum class Status : std::uint8_t {
    runnable = 1,
    running = 2,
    waiting = 4,
    dead = 6,
    preempted = 9
  };

  /// Returns nothing unless there is a `g` at `address`.
  static std::optional<GoroutineRecord> read(const native::ProcessMemory& memory,
                                             std::uint64_t address);

  [[nodiscard]] Status status() const;
  [[nodiscard]] std::uint64_t id() const { return words_.at(status_word_ + 1); }
  /// This word holds the byte `trackingSeq`, so it changes whenever the goroutine stops running.
  [[nodiscard]] std::uint64_t serial() const { return words_.at(status_word_ + 5); }
  /// The value of the pprof label `task` or `name`. Without one, the name is "goroutine 7", with
  /// any other labels. `code` is where the program's code lies.
  [[nodiscard]] std::string name(const native::ProcessMemory& memory,
                                 native::AddressRange code) const;

 private:
  /// The address of its pprof labels, or 0.
  [[nodiscard]] std::uint64_t labels(native::AddressRange code) const;

  std::array<std::uint64_t, 48> words_{};
  std::size_t status_word_ = 0;
};

}  // namespace stackwire::runtimes::go
