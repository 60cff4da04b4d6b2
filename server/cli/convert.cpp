#include "server/cli/files.h"
#include "server/cli/options.h"
#include "server/cli/refinement.h"
#include "server/cli/terminal.h"

namespace stackwire::cli {

int convert(const ConvertOptions& options) {
  ProfileOutput output(options.output);
  const Refinement refinement(options.input);
  const Profile profile = refinement.rewrite(read_inputs(options.input));
  const Selection selection = refinement.select(profile);
  show_warnings(selection.notices());
  output.write(selection);
  return 0;
}

}  // namespace stackwire::cli
