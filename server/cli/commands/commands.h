#pragma once

#include <array>

#include "profile/query/calls.h"
#include "server/app/frontend.h"
#include "server/app/options.h"
#include "server/cli/terminal/terminal.h"
#include "server/http/exchange/options.h"

namespace stackwire::cli {

using app::InputOptions;
using app::OutputOptions;
using app::SourceOptions;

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
  /// How many times to run the command, each into a numbered file. 0 means one unnumbered run.
  int runs = 0;
};

struct TopOptions {
  SourceOptions sources;
  std::optional<Duration> refresh;
  std::optional<Duration> duration;
};

struct DumpOptions {
  SourceOptions sources;
  std::optional<Duration> duration;
  TableOptions table;
};

struct ConvertOptions {
  InputOptions input;
  OutputOptions output;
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

/// How a comparison is printed, and when it fails.
struct GateOptions {
  TableOptions table;
  bool markdown = false;
  /// The allowed growth as a fraction: 0.1 for 10%.
  std::optional<double> fail_above;
};

struct DiffOptions {
  std::vector<std::string> before;
  std::vector<std::string> after;
  /// Whether the files came from --before and --after, in which case a confidence interval is
  /// computed.
  bool are_runs = false;
  /// The reading and filter options for all the files. Its own list of files is empty.
  InputOptions input;
  GateOptions gate;
};

struct CompareOptions {
  /// The old and the new command line, for a shell.
  std::array<std::string, 2> commands;
  /// The sampling options for the two commands. No source is named in them.
  SourceOptions sources;
  std::optional<Duration> max_time;
  GateOptions gate;
};

// Each command returns its exit status, or throws an `Error`, which gives status 1.
int serve(const ServeOptions& options);
int open_files(const ServeOptions& options);
int record(const RecordOptions& options);
int top(const TopOptions& options);
int dump(const DumpOptions& options);
int convert(const ConvertOptions& options);
int report(const ReportOptions& options);
int diff(const DiffOptions& options);
int compare(const CompareOptions& options);

/// Shows messages and progress on standard error, and warns of the options that a file ignores.
app::Frontend terminal_frontend(const InputOptions& options);

/// Warns about options that were given but cannot have any effect.
void warn_of_unused_options(const SourceOptions& options);
void warn_of_unused_options(const OutputOptions& options);

}  // namespace stackwire::cli
