#include "server/cli/files.h"

#include "profile/model/merge.h"
#include "profile/readers/formats.h"
#include "profile/writers/gzip.h"
#include "server/cli/terminal.h"
#include "server/system/read_file.h"

namespace stackwire::cli {

Profile load_file(const std::string& path, const InputOptions& /*options*/) {
  return read_profile(path == "-" ? "standard input" : path, read_file(path));
}

Profile load_files(const InputOptions& options) {
  std::vector<Profile> profiles;
  profiles.reserve(options.files.size());
  for (const std::string& path : options.files) profiles.push_back(load_file(path, options));
  Profile profile = merge(std::move(profiles));
  show_notices(profile);
  return profile;
}

ProfileOutput::ProfileOutput(const OutputOptions& options)
    : format_(output_format(options.format)),
      compress_(options.path.ends_with(".gz")),
      file_(options.path) {}

void ProfileOutput::write(std::shared_ptr<const Profile> profile) {
  Pieces content = format_.write(std::move(profile));
  file_.write(compress_ ? gzip(std::move(content)) : std::move(content));
}

}  // namespace stackwire::cli
