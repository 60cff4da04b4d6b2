#pragma once

#include "profile/model/profile.h"
#include "server/app/frontend.h"
#include "server/app/options.h"
#include "server/files/host_files.h"

namespace stackwire::app {

/// Returns where to look for binaries and debug files. Downloads are enabled only for
/// `Processes::recorded`.
native::SymbolOptions symbol_options(const InputOptions& options, HostFiles::Processes processes,
                                     const Frontend& frontend = {});

/// Reads one file, without applying the filters. "-" is standard input.
Profile read_input(const std::string& path, const InputOptions& options, const Frontend& frontend);
/// Reads all of the options' files onto one timeline, without applying the filters.
Profile read_inputs(const InputOptions& options, const Frontend& frontend);
/// Reads what a client has sent. Of the files that it names, only those under `symfs` are opened.
Profile read_upload(const std::string& name, Bytes content, const InputOptions& options);

/// Symbolizes the addresses that have no source line yet, from `symfs` and from debuginfod.
Profile with_late_names(Profile profile, const InputOptions& options, const Frontend& frontend);

}  // namespace stackwire::app
