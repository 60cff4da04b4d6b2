#pragma once

#include <string>
#include <string_view>

namespace stackwire::native {

/// The qualified name of a C++ or Rust symbol, without its parameters or hash, as perf shows it.
/// Any other name stays as it is.
std::string demangle(std::string_view symbol);

}  // namespace stackwire::native
