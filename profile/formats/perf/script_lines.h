#pragma once

#include <optional>
#include <string_view>

#include "profile/base/time.h"

/// The lines of `perf script`. Thread names hold spaces, digits and colons, and file names hold
/// parentheses, so each line is parsed outwards from the field that cannot be mistaken.
namespace stackwire::perf {

/// "NAME PID/TID [CPU] TIME: PERIOD EVENT: REST", where any field but the time may be left out.
struct ScriptHeader {
  std::string_view thread_name;
  std::optional<std::int32_t> pid;
  std::int32_t tid = 0;
  std::optional<Timestamp> time;
  std::optional<std::uint64_t> period;
  std::string_view event;
  /// The frame of a sample with no call chain, or "PERF_RECORD_..." for what is no sample.
  std::string_view rest;
};

/// A line with no time is taken only if it is not indented and ends with its event.
std::optional<ScriptHeader> parse_script_header(std::string_view line);

/// "ADDRESS SYMBOL+0xOFFSET (FILE)", where all but the address may be left out.
struct ScriptFrame {
  std::uint64_t address = 0;
  std::string_view symbol;
  std::string_view file;
  bool inlined = false;
};

std::optional<ScriptFrame> parse_script_frame(std::string_view line);

}  // namespace stackwire::perf
