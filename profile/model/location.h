#pragma once

#include <cstdint>
#include <string>

#include "profile/model/function.h"

namespace stackwire {

enum class LocationId : std::uint32_t {};
enum class MappingId : std::uint32_t { none = 0 };

/// A binary, and the addresses at which its code lies. It follows `Mapping` in pprof's
/// profile.proto. stackwire's own samplers leave `start` and `file_offset` 0, so that an address is
/// an offset in the file and means the same in every process.
struct CodeMapping {
  std::string path;
  /// In lower-case hexadecimal, or empty.
  std::string build_id;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  /// Which kinds of symbol information are already resolved. pprof looks up the rest in the binary.
  bool has_functions = true;
  bool has_files = false;
  bool has_lines = false;
  bool has_inlines = false;

  auto operator<=>(const CodeMapping&) const = default;
};

/// The position of one stack frame within its function.
struct Location {
  FunctionId function{};
  /// The executing line, or for a caller the line of the call. Both count from 1; 0 is unknown.
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  MappingId mapping = MappingId::none;
  std::uint64_t address = 0;
  /// Whether the compiler inlined this call into its caller, which then has the same address.
  bool inlined = false;

  bool operator==(const Location&) const = default;
};

}  // namespace stackwire
