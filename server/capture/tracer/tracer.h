#pragma once

namespace stackwire::native::tracer {

/// The main function of the tracer process, which `TracerProcess` starts and describes. `command`
/// is the pid of the command that is its child, or 0.
int run(int command);

}  // namespace stackwire::native::tracer
