#pragma once

#include <map>

#include "profile/runtimes/hotspot/layout.h"

namespace stackwire::runtimes::hotspot {

/// Names the stubs that share a blob, such as the intrinsics `sha256_implCompress` and
/// `jbyte_arraycopy`. The JVM keeps a list of `StubCodeDesc` for its crash reports: see
/// share/runtime/stubCodeGenerator.hpp.
class StubNames {
 public:
  StubNames(const JvmLayout& layout, const native::ProcessMemory& memory)
      : layout_(layout), memory_(memory) {}

  /// The result is empty if no stub is known there.
  std::string name_at(std::uint64_t address, native::AddressRange code_cache);

 private:
  struct Stub {
    std::uint64_t start = 0;
    /// The address of a C string.
    std::uint64_t name = 0;
  };
  /// The key is a stub's end address.
  using Stubs = std::map<std::uint64_t, Stub>;

  /// An entry has the next entry, a group, a name, in version 8 an index, and its start and end.
  [[nodiscard]] std::size_t start_word() const { return layout_.version == 8 ? 4 : 3; }
  static const Stub* find(const Stubs& stubs, std::uint64_t address);
  [[nodiscard]] Stubs read_list(std::uint64_t first, native::AddressRange code_cache) const;
  [[nodiscard]] std::uint64_t find_list_variable(native::AddressRange code_cache) const;

  const JvmLayout& layout_;
  const native::ProcessMemory& memory_;
  /// The address of `StubCodeDesc::_list`, or 0 if the search has failed.
  std::optional<std::uint64_t> list_variable_;
  /// The first entry of the list when it was last read.
  std::uint64_t first_ = 0;
  Stubs stubs_;
};

}  // namespace stackwire::runtimes::hotspot
