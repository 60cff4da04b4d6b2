#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "server/system/descriptor.h"

namespace stackwire::native {

/// The buffer into which the kernel writes one CPU's records.
class PerfRing {
 public:
  /// `bytes` is a power of two. Nothing if the kernel will not lock that much memory.
  static std::optional<PerfRing> map(Descriptor event, int cpu, std::size_t bytes);

  [[nodiscard]] int cpu() const { return cpu_; }
  [[nodiscard]] std::size_t size() const { return data_.size(); }
  /// The event that others send their records to, and that `poll` waits on.
  [[nodiscard]] int descriptor() const { return event_.get(); }

  /// Whether another record of this size would be lost.
  [[nodiscard]] bool lacks_room_for(std::size_t bytes) const;
  /// Calls `visit` with each whole record that is new, and gives their room back to the kernel.
  void drain(const std::function<void(std::string_view)>& visit);

 private:
  PerfRing() = default;

  Descriptor event_;
  int cpu_ = 0;
  std::shared_ptr<void> memory_;
  std::string_view data_;
  std::string wrapped_;
};

}  // namespace stackwire::native
