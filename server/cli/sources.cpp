#include "server/cli/sources.h"

#include <fmt/format.h>

#include <algorithm>

#include "server/cli/files.h"
#include "server/cli/terminal.h"
#include "server/system/source_files.h"

namespace stackwire::cli {

Sources::Sources(const SourceOptions& options) {
  // Forked first, while this process is small and has one thread.
  if (!options.command.empty()) command.emplace(options.command);

  const auto source_files = std::make_shared<SourceFiles>(options.source_roots);
  service.interval = Duration(std::chrono::seconds(1)) / options.rate;
  service.source_text = [source_files](const std::string& url) { return source_files->text(url); };
  service.log = log;

  std::vector<Target> targets;
  for (const std::string& path : options.input.files) {
    Profile profile = load_file(path, options.input);
    show_notices(profile);
    targets.push_back(file_target(path, std::move(profile)));
  }
  service.targets = with_all_sources(std::move(targets));
}

bool Sources::ended() const {
  return std::ranges::all_of(service.targets.front().live,
                             [](const auto& sampler) { return sampler->source().ended(); });
}

}  // namespace stackwire::cli
