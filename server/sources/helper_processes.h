#pragma once

#include <optional>

namespace stackwire {

/// The tracer and the watchdog are the running program itself, started again under another name.
/// So a program that uses those sources calls this first. If it was started as one of them, this
/// does that job and returns the exit status.
std::optional<int> run_if_helper_process(int argc, char** argv);

}  // namespace stackwire
