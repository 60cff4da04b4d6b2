#pragma once

#include "profile/formats/trace/embedded_sources.h"
#include "protocol/recording/source_text.h"
#include "server/app/frontend.h"
#include "server/files/source_files.h"

namespace stackwire::app {

/// Looks for a source in the traces that carry theirs, then among `files`, then on debuginfod.
FindSource source_finder(std::shared_ptr<const SourceFiles> files,
                         std::vector<std::string> profile_paths, const Frontend& frontend);

/// The sources of the selection's functions that `find` gives. It logs which are left out.
EmbeddedSources sources_to_embed(const Selection& selection, const FindSource& find,
                                 const Log& log);

}  // namespace stackwire::app
