#pragma once

#include "profile/formats/formats.h"

#include "protocol/recording/source_text.h"
#include "server/app/options.h"
#include "server/files/host_files.h"
#include "server/system/output_file.h"

namespace stackwire::cli {

native::SymbolOptions symbol_options(const InputOptions& options, HostFiles::Processes processes);

/// One file, not yet refined.
Profile read_input(const std::string& path, const InputOptions& options);
/// The same for what a client has sent. It opens no file that the profile names, but under `symfs`.
Profile read_upload(const std::string& name, Bytes content, const InputOptions& options);
/// Names the machine code that has no source yet, from `symfs` and from debuginfod.
Profile with_late_names(Profile profile, const InputOptions& options);

/// All the files on one timeline, not yet refined.
Profile read_inputs(const InputOptions& options);

/// The format that the options name, or else the one that the ending of the path asks for.
const OutputFormat& format_of(const OutputOptions& options);

/// Where a command's profile goes. It is opened first, so that a bad path fails before the work.
class ProfileOutput {
 public:
  explicit ProfileOutput(const OutputOptions& options);
  /// `find_source` is asked only if the sources are to be embedded.
  void write(const Selection& whole, const FindSource& find_source);

 private:
  const OutputFormat& format_;
  std::string path_;
  std::size_t max_entries_;
  bool embeds_sources_;
  OutputFile file_;
};

/// Such as "redis_server-20260131-142501.json". No file or journal in the current folder has it.
std::string fresh_file_name(std::string_view subject, std::string_view ending);

}  // namespace stackwire::cli
