#pragma once

#include "profile/query/report.h"
#include "profile/render/calls_text.h"

namespace stackwire {

/// The screen height that is assumed when the output is not a terminal.
inline constexpr std::size_t kLinesOfAScreen = 24;

/// The first rows of a report that has a `summary`, in at most `lines` lines: whether the program
/// computed or waited, its memory, its commands, its own costliest lines, its functions and its
/// waits.
std::string summary_text(const Report& report, std::size_t lines, const TextStyle& style,
                         const SourceLookup& source_of);

/// A line that says whether the program computed, waited or was kept from running, if that is
/// known.
std::string wall_time_line(const Summary& summary, const TextStyle& style);

/// The `top` busiest processes, with their pids and containers. It is empty unless there are
/// several.
std::string process_table(const Report& report, std::size_t top, const TextStyle& style);

/// The first `top` commands. It is empty unless there are several. A recording of a cgroup or of
/// the whole machine has unrelated processes, so it gets the `process_table` instead.
std::string commands_table(const Report& report, std::size_t top, const TextStyle& style);

/// The first `top` of the program's own lines that have a cost themselves.
std::string own_lines_table(const Report& report, std::size_t top, const TextStyle& style,
                            const SourceLookup& source_of);

/// The first `top` groups of a report by line, with their source.
std::string line_groups_table(const Report& report, std::size_t top, const TextStyle& style,
                              const SourceLookup& source_of);

}  // namespace stackwire
