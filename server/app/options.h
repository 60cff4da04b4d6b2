#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/base/time.h"
#include "profile/query/calls.h"
#include "profile/query/filter.h"
#include "protocol/recording/target.h"
#include "server/capture/native_source.h"
#include "server/http/exchange/options.h"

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
  /// `record` makes up a name if this is empty.
  std::string path;
  /// If it is empty, the ending of `path` chooses.
  std::string format;
  /// 0 is no limit.
  std::size_t max_entries = 0;
  bool embed_sources = false;
  /// Where the sources to embed may lie, beside those that a live program names.
  std::vector<std::string> source_roots;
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
  /// How often the command is run, each time into a file of its own. 0 is once, with no number.
  int runs = 0;
};

struct TopOptions {
  SourceOptions sources;
  std::optional<Duration> refresh;
  std::optional<Duration> duration;
};

struct ConvertOptions {
  InputOptions input;
  OutputOptions output;
};

/// How a result is printed.
struct TableOptions {
  bool json = false;
  /// If it is not given, a terminal gets 30 rows, and anything else gets all.
  std::optional<std::size_t> top;
  /// Whether names and lists of threads are left whole.
  bool full = false;
};

struct ReportOptions {
  InputOptions input;
  TableOptions table;
  std::string group_by = "function";
  std::string sort = "self";
  CallQuestions questions;
  /// Where to look for source files that are not where the profile says.
  std::vector<std::string> source_roots;
};

struct DiffOptions {
  std::vector<std::string> before;
  std::vector<std::string> after;
  /// Whether the files were given as runs, with --before and --after, and so get a verdict.
  bool are_runs = false;
  /// How they are all read. It has no files.
  InputOptions input;
  TableOptions table;
  bool markdown = false;
  /// A share: 0.1 for 10%.
  std::optional<double> fail_above;
};

// Each returns the exit status, or throws an `Error`, which is status 1.
int serve(const ServeOptions& options);
int open_files(const ServeOptions& options);
int record(const RecordOptions& options);
int top(const TopOptions& options);
int convert(const ConvertOptions& options);
int report(const ReportOptions& options);
int diff(const DiffOptions& options);

}  // namespace stackwire::cli
