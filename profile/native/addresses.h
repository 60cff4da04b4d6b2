#pragma once

#include <cstdint>

namespace stackwire::native {

/// In the memory of a running process.
enum class ProcessAddress : std::uint64_t {};
/// From the start of a binary's file.
enum class FileOffset : std::uint64_t {};
/// As the linker laid a binary out. Its symbols, unwind tables and debug information use these.
enum class LinkAddress : std::uint64_t {};

template <class Address>
constexpr std::uint64_t raw(Address address) {
  return static_cast<std::uint64_t>(address);
}

}  // namespace stackwire::native
