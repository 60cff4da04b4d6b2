#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include "profile/base/bytes.h"
#include "server/system/descriptor.h"

namespace stackwire {

/// A private copy of a whole file. "-" is standard input. Throws an `Error` that names the file.
Bytes read_file(const std::string& path);

/// Like `read_file`, but returns nothing unless `path` is a readable regular file of at most
/// `max_bytes`. Use it for paths from a profile or a process, where a pipe or a device would block.
std::optional<Bytes> read_regular_file(const std::string& path, std::size_t max_bytes = SIZE_MAX);

/// Calls `use` with a file that may be large, and so is mapped where that is safe. The bytes must
/// not be read after the call. If the file is rewritten or shortened meanwhile, this throws an
/// `Error` that says so, whatever `use` made of it. A file that only grows is read up to its old
/// end.
void with_file(const std::string& path, const std::function<void(Bytes)>& use);

/// `with_file`, for a function that has a result.
template <class Parse>
auto parse_file(const std::string& path, const Parse& parse) {
  std::optional<std::invoke_result_t<Parse, Bytes>> result;
  with_file(path, [&](Bytes bytes) { result.emplace(parse(std::move(bytes))); });
  return std::move(result).value();
}

/// Returns an invalid descriptor unless `path` is a readable regular file.
Descriptor open_regular_file(const std::string& path, struct stat& status);

/// Fills `room` from the file. False if the file ends before that.
bool read_at(int file, std::size_t offset, std::span<char> room);

enum class ZerosFor : std::uint8_t { writing, mapping_over };

/// Reserves page-aligned zeros, which use memory only where they are written. The page after them
/// is always writable. Read-only pages count against no memory limit.
std::optional<Bytes> reserve_zeros(std::size_t size, ZerosFor use = ZerosFor::writing);

}  // namespace stackwire
