#include "server/cli/files.h"
#include "server/cli/options.h"

namespace stackwire::cli {

int convert(const ConvertOptions& options) {
  ProfileOutput output(options.output);
  output.write(std::make_shared<const Profile>(load_files(options.input)));
  return 0;
}

}  // namespace stackwire::cli
