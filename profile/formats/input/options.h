#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/native/machine/file_access.h"

namespace stackwire {

/// The process and thread of an input's samples. A field that is set overrides the input.
struct ThreadIdentity {
  std::optional<std::int64_t> pid;
  std::optional<std::uint64_t> tid;
  std::string process_name;
  std::string thread_name;
};

/// The address of an instruction in a library, from an unsymbolized profile.
struct LibraryAddress {
  std::string_view path;
  /// The library's build id or a prefix of it, in lower-case hexadecimal. It is never empty.
  std::string_view build_id;
  /// The offset from the library's load address.
  std::uint64_t offset = 0;
};

struct ReadOptions {
  /// For the formats that hold one thread or isolate: cpuprofile and both of Dart's.
  ThreadIdentity identity;
  /// For perf's formats. By default, no file that a recording names is opened.
  native::SymbolOptions symbols;
  /// Which event to read, if a perf recording has several.
  std::string event;
  /// The files data.0, data.1 and so on of a folder that `perf record --threads` wrote.
  std::vector<Bytes> perf_data_parts;
  /// If set, returns the name of the function at an address, or an empty string if it is unknown.
  std::function<std::string(const LibraryAddress&)> name_address;
  /// If set, is called periodically with the fraction of the input that has been read.
  std::function<void(double)> progress;
};

}  // namespace stackwire

namespace stackwire::native {

/// A `ReadOptions::name_address` that reads the library's own symbols, if its build id matches.
std::function<std::string(const LibraryAddress&)> library_namer(
    std::shared_ptr<const FileAccess> files);

}  // namespace stackwire::native
