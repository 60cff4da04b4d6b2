#include "server/app/input_files.h"
#include "server/app/options.h"
#include "server/app/refinement.h"
#include "server/app/source_text.h"
#include "server/cli/terminal/terminal.h"

namespace stackwire::cli {

int convert(const ConvertOptions& options) {
  ProfileOutput output(options.output);
  const auto source_files = std::make_shared<SourceFiles>(options.output.source_roots);
  const Refinement refinement(options.input);
  const Profile profile = refinement.rewrite(read_inputs(options.input));
  const Selection selection = refinement.select(profile);
  show_warnings(selection.notices());
  output.write(selection, source_finder(source_files, options.input.files));
  return 0;
}

}  // namespace stackwire::cli
