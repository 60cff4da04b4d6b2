#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/model/time.h"

namespace stackwire::cli {

/// Profiles on disk, and how they are read.
struct InputOptions {
  std::vector<std::string> files;
};

struct SourceOptions {
  InputOptions input;
  std::vector<int> pids;
  std::vector<std::string> command;
  int rate = 1000;
  std::vector<std::string> source_roots;
};

struct OutputOptions {
  std::string path;
  std::string format = "devtools";
};

struct ServeOptions {
  SourceOptions sources;
  std::string host = "127.0.0.1";
  std::optional<std::uint16_t> port;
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
};

}  // namespace stackwire::cli
