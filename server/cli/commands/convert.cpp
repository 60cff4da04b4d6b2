#include "server/app/input_files.h"
#include "server/app/profile_output.h"
#include "server/app/refinement.h"
#include "server/app/source_text.h"
#include "server/cli/commands/commands.h"
#include "server/cli/terminal/terminal.h"

namespace stackwire::cli {

int convert(const ConvertOptions& options) {
  const app::Frontend frontend = terminal_frontend(options.input);
  app::ProfileOutput output(options.output, frontend);
  warn_of_unused_options(options.output);
  const auto source_files = std::make_shared<SourceFiles>(options.output.source_roots);
  const app::Refinement refinement(options.input);
  const Profile profile = refinement.rewrite(app::read_inputs(options.input, frontend));
  const Selection selection = refinement.select(profile);
  show_warnings(selection.notices());
  output.write(selection, app::source_finder(source_files, options.input.files, frontend));
  return 0;
}

}  // namespace stackwire::cli
