#pragma once

#include "profile/formats/formats.h"
#include "protocol/recording/source_text.h"
#include "server/app/frontend.h"
#include "server/app/options.h"
#include "server/system/output_file.h"

namespace stackwire::app {

/// The format that the options name, or else the one that matches the path's extension.
const OutputFormat& format_of(const OutputOptions& options);

/// Where a command's profile goes. It is opened first, so that a bad path fails before the work.
class ProfileOutput {
 public:
  ProfileOutput(const OutputOptions& options, Frontend frontend);
  /// `find_source` is asked only if the sources are to be embedded.
  void write(const Selection& whole, const FindSource& find_source);

 private:
  const OutputFormat& format_;
  std::string path_;
  std::size_t max_entries_;
  bool embeds_sources_;
  Frontend frontend_;
  OutputFile file_;
};

/// Warns about threads that are missing from the selection's total because they use another metric.
void warn_of_other_metrics(const Selection& selection, const Log& log);

/// Returns a name such as "redis_server-20260131-142501.json" that no file or journal in the
/// current folder has.
std::string unused_file_name(std::string_view subject, std::string_view ending);

}  // namespace stackwire::app
