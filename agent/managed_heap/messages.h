#pragma once

#include <cstdint>

/// What the agents in Java and Node.js tell stackwire about a garbage-collected heap, over a Unix
/// stream socket. Both ends are of the same build, and run on the same machine.
namespace stackwire::managed_heap {

/// The environment variable that gives the socket's address to the agents of a launched command.
inline constexpr const char* kSocketVariable = "STACKWIRE_AGENT_SOCKET";
inline constexpr const char* kJavaAgentVariable = "STACKWIRE_JAVA_AGENT";
inline constexpr const char* kNodeAgentVariable = "STACKWIRE_NODE_AGENT";
inline constexpr const char* kNodeScriptVariable = "STACKWIRE_NODE_SCRIPT";

/// The mean number of bytes between two samples.
inline constexpr std::uint32_t kMeanInterval = 512 << 10;
inline constexpr std::uint32_t kMaxFrameIds = 1 << 20;
inline constexpr std::uint32_t kMaxPayloadBytes = 256 << 10;
/// The id that stands for the unknown callers of a stack. Other ids count up from 1.
inline constexpr std::uint32_t kUnknownCallers = 0;

enum class MessageKind : std::uint8_t {
  /// Defines the next frame id. The payload has the signature of the class, which is empty for
  /// JavaScript, the function's name and its file, with a zero byte after each.
  frame,
  /// The payload has `depth` frame ids, innermost first, and then the signature of the class.
  allocation,
  /// A collection has found the object `id` dead.
  release,
  /// The objects that were allocated before `time` and are not released have survived a collection.
  collection,
  /// A full collection has begun, so stackwire should wait for it to finish.
  collecting,
  /// The full collection that stackwire asked for is done and reported.
  collected,
  /// The full collection at the program's exit is done and reported.
  finished,
  /// `count` samples were dropped.
  loss,
  /// The agent has stopped sampling, and the payload gives the reason.
  refusal,
};

struct Message {
  MessageKind kind{};
  /// How many bytes follow.
  std::uint32_t payload_bytes = 0;
  std::uint64_t id = 0;
  /// In nanoseconds of CLOCK_MONOTONIC.
  std::int64_t time = 0;
  std::uint64_t size = 0;
  std::uint32_t tid = 0;
  /// The number of samples that this message represents.
  std::uint32_t count = 1;
  std::uint32_t depth = 0;
  /// The executing line of a frame, and where its function starts. They count from 1; 0 is unknown.
  std::uint32_t line = 0;
  std::uint32_t first_line = 0;
  std::uint32_t first_column = 0;
};

/// What stackwire sends, as one byte.
enum class Request : std::uint8_t {
  /// Report the samples so far with their times, because a recording is about to start.
  catch_up,
  /// Run a full collection, because a recording has ended.
  collect,
};

}  // namespace stackwire::managed_heap
