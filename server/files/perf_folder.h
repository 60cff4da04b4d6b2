#pragma once

#include <functional>
#include <string>
#include <vector>

#include "profile/base/bytes.h"

namespace stackwire {

/// Whether `path` is a perf.data in the form of a folder, as `perf record --threads` and `--kcore`
/// write it.
bool is_perf_folder(const std::string& path);

/// Calls `use` with the folder's file `data`, and with `data.0`, `data.1` and so on. As with
/// `with_file`, the bytes are valid only during the call. Throws `Error` if a number in the
/// sequence is missing.
void with_perf_folder(const std::string& path,
                      const std::function<void(Bytes, std::vector<Bytes>)>& use);

}  // namespace stackwire
