#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "profile/native/splice/splicer.h"

/// What the readers of several runtimes share.
namespace stackwire::runtimes {

/// A longer name of a function, class, file or thread is cut, or taken for damage.
inline constexpr std::size_t kMaxJitNameLength = 4096;
/// Compilers inline far less deeply. The limit ends a chain of callers that goes round in circles.
inline constexpr std::size_t kMaxInliningDepth = 256;

/// One call of a script function. It keeps its function alive after a reader has forgotten it.
struct JitCall {
  std::shared_ptr<const Function> function;
  /// The line and the column mean the same as in `Location`.
  std::uint32_t line = 0;
  std::uint32_t column = 0;
};

/// The calls that one machine frame stands for, innermost first. All but the last were inlined.
using JitCalls = std::vector<JitCall>;

/// Returns the placeholder for a frame that runs a script function which could not be identified.
const JitCalls& unread_calls();

/// Appends the frames, and notes if they are `unread_calls`. They must outlast `spliced`'s use.
void append_calls(const JitCalls& calls, native::SplicedStack& spliced);

/// Puts a frame for the garbage collector around the first `inner_frames` of `spliced`.
void mark_collection(std::size_t inner_frames, native::SplicedStack& spliced);

/// Returns a file's URL. Profiles hold only UTF-8, so a path in another encoding keeps its bytes as
/// escapes.
std::string url_of_file(const std::string& path);

/// Converts UTF-16 to UTF-8. Surrogates that have no partner are left out.
std::string utf8_of(std::u16string_view text);

}  // namespace stackwire::runtimes
