#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/base/time.h"
#include "profile/query/filter.h"
#include "protocol/recording/target.h"
#include "server/http/exchange/options.h"
#include "server/sources/native/native_source.h"

namespace stackwire::cli {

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
  /// The id of one of its targets, or a part of its title or URL.
  std::string target;
};

struct SourceOptions {
  InputOptions input;
  std::vector<int> pids;
  std::vector<std::string> command;
  NativeOptions native;
  /// Whether blocked threads are sampled too.
  bool wall = false;
  std::vector<std::string> dart;
  std::vector<CdpOptions> cdp;
  std::vector<std::string> firefox;
  bool accept_runtimes = false;
  int rate = 1000;
  std::size_t max_samples = kMaxRecordedRows;
  std::vector<std::string> source_roots;
};

struct OutputOptions {
  std::string path;
  std::string format = "devtools";
  /// 0 is no limit.
  std::size_t max_entries = 0;
};

inline constexpr const char* kTokenVariable = "STACKWIRE_TOKEN";

struct ServeOptions {
  SourceOptions sources;
  std::optional<Duration> keep;
  http::ServerOptions server;
  bool open = false;
  std::size_t max_entries = kPanelEntries;
};

struct RecordOptions {
  SourceOptions sources;
  OutputOptions output;
  std::optional<Duration> duration;
};

struct ConvertOptions {
  InputOptions input;
  OutputOptions output;
};

struct ReportOptions {
  InputOptions input;
  bool json = false;
  std::size_t top = SIZE_MAX;
  std::string group_by = "function";
};

struct DiffOptions {
  std::string before;
  std::string after;
  /// How both are read. It has no files.
  InputOptions input;
  bool json = false;
  std::size_t top = SIZE_MAX;
  /// A share: 0.1 for 10%.
  std::optional<double> fail_above;
};

// Each returns the exit status, or throws an `Error`, which is status 1.
int serve(const ServeOptions& options);
int record(const RecordOptions& options);
int convert(const ConvertOptions& options);
int report(const ReportOptions& options);
int diff(const DiffOptions& options);

}  // namespace stackwire::cli
