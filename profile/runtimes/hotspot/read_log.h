#pragma once

#include <functional>
#include <string>
#include <vector>

#include "profile/native/machine/process_memory.h"

namespace stackwire::runtimes::hotspot {

/// The places from which something was decoded, with a hash of what they held.
struct Fingerprint {
  struct Place {
    std::uint64_t address = 0;
    std::size_t size = 0;
  };

  std::vector<Place> places;
  std::size_t hash = 0;

  /// A place that cannot be read counts as changed.
  [[nodiscard]] bool has_changed(const native::ProcessMemory& memory) const {
    std::size_t size = 0;
    for (const Place& place : places) size += place.size;
    std::string bytes(size, '\0');
    std::vector<native::ProcessMemory::Part> parts;
    std::span<char> rest = bytes;
    for (const Place& place : places) {
      parts.push_back({place.address, rest.first(place.size)});
      rest = rest.subspan(place.size);
    }
    return memory.read(parts) != size || std::hash<std::string>()(bytes) != hash;
  }
};

/// Passes reads on, and makes a fingerprint of those that succeed. It serves one thread.
class ReadLog final : public native::ProcessMemory {
 public:
  explicit ReadLog(const native::ProcessMemory& memory) : memory_(memory) {}

  [[nodiscard]] std::size_t read(std::span<const Part> parts) const override {
    const std::size_t total = memory_.read(parts);
    std::size_t end = 0;
    for (const Part& part : parts) {
      end += part.into.size();
      if (end <= total) add(part.address, {part.into.data(), part.into.size()});
    }
    return total;
  }

  /// Adds bytes that were read some other way.
  void add(std::uint64_t address, std::string_view bytes) const {
    if (!bytes.empty()) places_.push_back({address, bytes.size()});
    bytes_ += bytes;
  }

  [[nodiscard]] Fingerprint fingerprint() const {
    return {places_, std::hash<std::string>()(bytes_)};
  }

 private:
  const native::ProcessMemory& memory_;
  mutable std::vector<Fingerprint::Place> places_;
  mutable std::string bytes_;
};

}  // namespace stackwire::runtimes::hotspot
