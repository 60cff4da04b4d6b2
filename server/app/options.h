#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/query/filter.h"
#include "protocol/recording/target.h"
#include "server/capture/native_source.h"

namespace stackwire::app {

/// Profiles on disk, and how they are read.
struct InputOptions {
  std::vector<std::string> files;
  std::vector<std::string> symfs;
  bool no_inlines = false;

  std::vector<std::string> source_maps;
  Filter filter;
  bool by_fiber = false;
};

struct CdpOptions {
  std::string address;
  /// The id of a target at that address, or a part of its title or URL.
  std::string target;
};

struct SourceOptions {
  InputOptions input;
  std::vector<int> pids;
  std::vector<native::GroupChoice> groups;
  /// Whether the idle threads of a whole machine are wanted too, as they are in a dump.
  bool wants_idle_threads = false;
  std::vector<std::string> command;
  NativeOptions native;
  /// Whether blocked threads are sampled too.
  bool wall = false;
  std::vector<std::string> dart;
  std::vector<CdpOptions> cdp;
  std::vector<std::string> firefox;
  bool accept_runtimes = false;
  std::optional<int> rate;
  std::size_t max_samples = kMaxRecordedRows;
  std::vector<std::string> source_roots;
};

struct OutputOptions {
  /// If the path is empty, `record` generates a name.
  std::string path;
  /// If the format is empty, the extension of `path` chooses it.
  std::string format;
  /// 0 is no limit.
  std::size_t max_entries = 0;
  bool embed_sources = false;
  /// Folders from which sources may be embedded, in addition to the files that a live program
  /// names.
  std::vector<std::string> source_roots;
};

}  // namespace stackwire::app
