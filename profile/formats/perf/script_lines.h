#pragma once

#include <optional>
#include <string_view>

#include "profile/base/time.h"

/// The lines of `perf script`, as tools/perf/builtin-script.c in the Linux sources prints them.
/// Thread names hold spaces, digits and colons, and file names hold parentheses, so each line is
/// parsed outwards from the field that cannot be mistaken.
namespace stackwire::perf {

/// "NAME PID/TID [CPU] MISC DATE TIME: PERIOD EVENT: REST", where `-F` can leave out any field.
struct ScriptHeader {
  std::string_view thread_name;
  std::optional<std::int32_t> pid;
  std::optional<std::int32_t> tid;
  std::optional<std::uint32_t> cpu;
  std::optional<Timestamp> time;
  std::optional<std::uint64_t> period;
  std::string_view event;
  /// The frame of a sample with no call chain, or "PERF_RECORD_..." for a record that is not a
  /// sample.
  std::string_view rest;
};

/// Returns `nullopt` unless the line has a time.
std::optional<ScriptHeader> parse_timed_header(std::string_view line);

/// Any line can be the header of a call chain, since a thread's name is all that it needs.
ScriptHeader parse_untimed_header(std::string_view line);

/// Returns `nullopt` unless the line ends in a frame, as a sample with no call chain does.
std::optional<ScriptHeader> parse_untimed_sample(std::string_view line);

/// "ADDRESS SYMBOL+0xOFFSET (FILE)", where all but the address may be left out.
struct ScriptFrame {
  std::uint64_t address = 0;
  std::string_view symbol;
  std::string_view file;
  bool inlined = false;
};

std::optional<ScriptFrame> parse_script_frame(std::string_view line);

/// The frame in `ScriptHeader::rest`, where other fields can come before and after it.
std::optional<ScriptFrame> parse_frame_in_header(std::string_view rest);

}  // namespace stackwire::perf
