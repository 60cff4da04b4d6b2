#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stackwire {

enum class FunctionId : std::uint32_t {};

enum class FunctionKind : std::uint8_t {
  script,  ///< A function of the profiled language.
  native,  ///< A built-in, or machine code.
  host,    ///< A function that the embedder gave to the runtime.
  gc,
  wasm,
  kernel,
  label,  ///< A placeholder such as `(truncated)`, or a state of the runtime.
};

std::string_view to_string(FunctionKind kind);
std::optional<FunctionKind> parse_function_kind(std::string_view name);

inline constexpr std::int32_t kUnknownPosition = -1;

/// One function, in every tier of a JIT. Its position is that of its start, and counts from 0 as in
/// the DevTools protocol. The executing line belongs to a `Location`.
template <class Text>
struct BasicFunction {
  FunctionKind kind = FunctionKind::script;
  Text name;
  Text url;
  Text library;
  std::int32_t script_id = 0;
  std::int32_t line = kUnknownPosition;
  std::int32_t column = kUnknownPosition;
  /// The linker's name for it, if a pprof file gave one.
  Text system_name;

  /// Converts between the forms that own and that borrow their text.
  template <class Other>
  [[nodiscard]] BasicFunction<Other> as() const {
    return {kind,      Other(name), Other(url), Other(library),
            script_id, line,        column,     Other(system_name)};
  }
  bool operator==(const BasicFunction&) const = default;
};

using Function = BasicFunction<std::string>;
using FunctionView = BasicFunction<std::string_view>;

inline FunctionView view(const Function& function) { return function.as<std::string_view>(); }

/// Whether the function is unsymbolized: machine code that is named by its library and address.
inline bool is_unsymbolized(const Function& function) {
  return !function.library.empty() && function.name.starts_with(function.library) &&
         std::string_view(function.name).substr(function.library.size()).starts_with("+0x");
}

struct FunctionHash {
  std::size_t operator()(const FunctionView& function) const;
};

/// The root of every stack whose outer frames are unknown.
inline constexpr FunctionView kTruncatedFunction{.kind = FunctionKind::label,
                                                 .name = "(truncated)"};

/// The only frame of a sample that has a cost but no stack.
inline constexpr FunctionView kNoStackFunction{.kind = FunctionKind::label, .name = "(no stack)"};

/// The only frame of kernel time, when the user is not permitted to sample the kernel.
inline constexpr FunctionView kKernelTimeFunction{.kind = FunctionKind::label, .name = "(kernel)"};

/// The leaf of CPU time that the kernel accounted for, but that no sample covers. Any callers that
/// it has are estimated.
inline constexpr FunctionView kNotSampledFunction{.kind = FunctionKind::label,
                                                  .name = "(not sampled)"};

/// The display name of a function whose name is empty.
inline constexpr std::string_view kAnonymousName = "(anonymous)";

/// V8's name for garbage collection, which is also used for runtimes that give it no name.
inline constexpr std::string_view kGarbageCollectorName = "(garbage collector)";

}  // namespace stackwire
