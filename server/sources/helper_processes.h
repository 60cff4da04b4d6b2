#pragma once

#include <optional>

namespace stackwire {

/// The tracer and the watchdog are this same executable, started under another name. A program that
/// uses them must call this first. If the process was started as one of them, this runs it and
/// returns its exit status.
std::optional<int> run_if_helper_process(int argc, char** argv);

}  // namespace stackwire
