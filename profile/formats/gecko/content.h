#pragma once

#include <deque>

#include "profile/formats/gecko/table.h"

/// The parts of a Gecko or processed profile, as numbers and views of its text. They refer to each
/// other in every order, so all are read before any is used.
namespace stackwire::gecko {

struct Library {
  /// Only the raw format has the address range and the file offset of the mapping.
  std::uint64_t start = 0, end = 0, offset = 0;
  std::string_view path;
  std::string build_id;
};

struct Category {
  std::string_view name;
  std::vector<std::string_view> subcategories;
};

struct Meta {
  std::int64_t version = 0;
  std::optional<std::int64_t> processed_version;
  /// Milliseconds since the epoch. Every other time counts from it.
  double start_time = 0;
  /// The same instant in nanoseconds of CLOCK_MONOTONIC.
  std::optional<std::int64_t> monotonic_start;
  double interval = 1;
  /// The unit of the samples' `threadCPUDelta`: "ns", "µs" or "variable CPU cycles".
  std::string_view cpu_unit;
  std::string_view product;
  /// Whether Gecko's own sampler recorded this, which samples sleeping threads too. Only the first
  /// process says.
  bool by_gecko = false;
  std::vector<Category> categories;
};

/// Early versions have these tables in each thread. Later versions share them between all threads.
struct StackTables {
  /// Returns false if `key` is not one of the tables.
  bool read_field(std::string_view key, json::Value value, Input& input);

  std::vector<std::string_view> strings;
  std::vector<Library> libraries;
  Table stacks, frames, functions, resources, sources;
  /// Where functions and frames were before a compiler or bundler moved them.
  Table original_places;
};

struct ThreadContent {
  std::string_view name, process_name, process_type;
  /// The ids are text, because samply writes "12.1" for the second process or thread with id 12.
  std::string_view pid, tid;
  StackTables tables;
  Table samples, markers;
  bool has_allocations = false;
  /// When the profiler was paused.
  std::vector<double> pauses;
};

struct ProcessContent {
  Meta meta;
  StackTables shared;
  std::deque<ThreadContent> threads;
  std::vector<double> pauses;
};

/// Returns the top-level profile, followed by each one under `processes`.
std::deque<ProcessContent> read_content(json::Value root, Input& input);

Meta read_meta(json::Value object);

/// A marker, with its times in the milliseconds of its process.
struct TimedMarker {
  std::string_view name;
  std::string_view track;
  double start = 0;
  double end = 0;
};

/// The user timings and collections of a thread. Firefox has hundreds of other kinds.
std::vector<TimedMarker> kept_markers(const Table& markers,
                                      const std::vector<std::string_view>& strings);

}  // namespace stackwire::gecko
