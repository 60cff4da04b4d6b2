#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "profile/base/scanning.h"
#include "profile/formats/reading/options.h"
#include "profile/model/builder.h"

namespace stackwire {

/// Removes a final ":123", and gives its number.
std::optional<std::int32_t> take_position(std::string_view& text);

/// A 1-based line or column as the model counts it. Anything below 1 is unknown.
inline std::int32_t zero_based(std::int32_t position) {
  return position > 0 ? position - 1 : kUnknownPosition;
}

/// A unit from its name, such as "seconds" or "ms". Nothing if it is no time.
std::optional<Duration> time_unit(std::string_view name);
/// `count` times `unit`. Nothing if that is no number, or beyond `kMaxTime`.
std::optional<Duration> scaled(double count, Duration unit);

/// "libc.so.6+0x86193", for code that has no symbol.
std::string address_name(std::string_view library, std::uint64_t offset);

/// The one thread of an input. `known`, from the caller, goes before what was `found` in it.
ThreadIndex identified_thread(ProfileBuilder& builder, const ThreadIdentity& known,
                              const ThreadIdentity& found, Pacing pacing);

/// Adds the sample with this stack. Without one it is counted as lost, and its time is idle, so
/// that the sample before does not stretch over it.
void add_or_lose(ProfileBuilder& builder, ThreadIndex thread, Sample sample,
                 std::optional<StackId> stack);

/// Warns that a format's version is later than `known`, if it is.
void check_version(ProfileBuilder& builder, std::string_view format, std::int64_t version,
                   std::int64_t known);

/// py-spy puts each stack under frames that are no functions: `process 12:"python app.py"` and
/// `thread (34): name`. If `name` is one, this notes what it says and returns true.
bool read_heading(std::string_view name, ThreadIdentity& identity);

/// The same for async-profiler, which names a thread with the frame `[main tid=101]`.
bool read_java_thread(std::string_view name, ThreadIdentity& identity);

/// The same for the frames that dotnet-trace puts above each stack: `Process64 app (12) Args:`,
/// `(Non-Activities)`, `Threads` and `Thread (34)`.
bool read_dotnet_heading(std::string_view name, ThreadIdentity& identity);
/// dotnet-trace ends each stack in a frame such as `CPU_TIME`, which says what kind of code the
/// thread was in. It becomes the sample's VM tag.
bool is_dotnet_marker(std::string_view name);
/// Makes `wall` the usual metric, and says why.
void use_dotnet_metric(ProfileBuilder& builder);

/// For formats that have no kinds: the one that a name implies, else `usual`.
FunctionKind implied_kind(std::string_view name, FunctionKind usual);

}  // namespace stackwire
