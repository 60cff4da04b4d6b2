#pragma once

#include <string>
#include <string_view>

namespace stackwire::native {

/// The qualified name of a C++ or Rust symbol, without its parameters or hash, as perf shows it.
/// Any other name stays as it is.
std::string demangle(std::string_view symbol);

/// The name in the source code of a function that a compiler has split or cloned, such as `f.cold`
/// and `f.isra.0`, or for which glibc has an internal alias.
std::string_view source_name(std::string_view symbol, bool is_go = false);

/// A lambda's name includes the parameters of the function around it. In a narrow bar of a flame
/// chart they would push "lambda" out of sight, and it would be mistaken for that function.
/// So `f(int)::{lambda()#1}` becomes `f::{lambda()#1}`.
std::string without_outer_parameters(std::string_view name);

}  // namespace stackwire::native
