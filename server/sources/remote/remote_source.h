#pragma once

#include <functional>

#include "profile/base/log.h"
#include "protocol/recording/source.h"
#include "server/sources/remote/attachment.h"

namespace stackwire::remote {

struct AttachedProgram {
  std::unique_ptr<Attachment> attachment;
  /// The program's display name, such as "Node.js app.js".
  std::string program;
};

/// Describes one kind of runtime, and how to attach to it.
struct RuntimeKind {
  /// The source's `runtime`, such as "dart".
  std::string kind;
  /// The program's name until it has been reached.
  std::string name;
  /// How to start it for profiling.
  std::string advice;
  /// Throws `Refused` if the wrong thing answers, and any other `Error` if nothing answers.
  std::function<AttachedProgram(PendingSamples&)> attach;
};

/// A source for a program behind a socket. It waits for the program, attaches again after a restart
/// or a fault, also in the middle of a recording, and logs each change.
std::unique_ptr<Source> remote_source(const Address& address, RuntimeKind runtime, Log log);

}  // namespace stackwire::remote
