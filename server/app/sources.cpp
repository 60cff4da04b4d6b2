#include "server/app/sources.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/native/resolve/late_names.h"
#include "server/app/debuginfod.h"
#include "server/app/input_files.h"
#include "server/app/refinement.h"
#include "server/app/source_text.h"
#include "server/files/source_files.h"
#include "server/sources/heap_agents/heap_agents.h"
#include "server/system/procfs.h"

namespace stackwire::app {

namespace {

void add_native_targets(Command& command, const MemorySetup& memory, const SourceOptions& options,
                        std::shared_ptr<SourceFiles> source_files, const Log& log,
                        std::vector<Target>& targets) {
  if (!command && options.pids.empty() && options.groups.empty()) return;
  procfs::use_own_pid_namespace();
  NativeOptions native = options.native;
  const bool wall = options.wall || options.input.filter.metric == kWallMetric;
  native.sampler = choose_sampler(native.sampler, wall, log);
  if (native.unwind == Unwinding::frame_pointers && native.sampler == SamplerKind::ptrace)
    log(LogLevel::warning,
        "--unwind fp needs perf events, so stacks are copied and unwound as usual.");
  native.symbols = symbol_options(options.input, HostFiles::Processes::live);
  native.source_files = std::move(source_files);
  const std::vector<std::string> metrics = {std::string(wall ? kWallMetric : kCpuMetric)};
  if (command) {
    const auto source_for = [&command, native, ring = memory.heap_ring,
                             title = fmt::format("{}", fmt::join(options.command, " "))](int pid) {
      return native_source({pid, title, [&command] { return command->is_held(); }, ring}, native);
    };
    std::unique_ptr<Source> source = command_source(command, source_for, log);
    if (native.memory)
      source =
          remote::with_started_agents(std::move(source), memory.agent_address, native.source_files);
    targets.push_back(live_target(std::move(source), metrics));
  }
  for (const int pid : options.pids) {
    std::unique_ptr<Source> source = native_source({pid}, native);
    if (native.memory)
      source = remote::with_attached_agents(std::move(source), pid, native.source_files);
    targets.push_back(live_target(std::move(source), metrics));
  }
  // On a whole machine, nearly all waits are those of idle daemons, and reading them is costly.
  const std::string& metric = options.input.filter.metric;
  const bool wants_waits =
      options.wants_idle_threads || metric == kWaitMetric || metric == kAwaitMetric;
  for (const native::GroupChoice& group : options.groups) {
    NativeOptions of_group = native;
    if (group.kind == native::GroupChoice::Kind::machine) of_group.waits &= wants_waits;
    targets.push_back(live_target(group_source(group, std::move(of_group), log), metrics));
  }
}

}  // namespace

// The command is forked first, while this process is small and has one thread.
Sources::Sources(const SourceOptions& options, const Frontend& frontend)
    : memory(options),
      command(options.command, memory.environment),
      follows_restarts(!options.groups.empty()) {
  const auto source_files = std::make_shared<SourceFiles>(options.source_roots);
  const Refinement refinement(options.input);
  if (options.rate) service.interval = Duration(std::chrono::seconds(1)) / *options.rate;
  service.find_source = source_finder(source_files, options.input.files, frontend);

  const auto scripts = std::make_shared<remote::RuntimeScripts>(source_files);
  service.refine = [refinement, scripts, frontend, input = options.input](Profile profile) {
    profile =
        native::with_late_jit_names(std::move(profile), HostFiles(HostFiles::Processes::live, {}));
    if (has_debuginfod_servers()) profile = with_late_names(std::move(profile), input, frontend);
    if (input.source_maps.empty()) profile = scripts->restore(std::move(profile));
    return refinement.apply_to_recording(std::move(profile));
  };
  service.read_upload = [input = options.input](const std::string& name, Bytes content) {
    return read_upload(name, std::move(content), input);
  };
  service.samples_memory = options.native.memory;
  service.max_rows = options.max_samples;
  service.log = frontend.log;
  service.wording = frontend.wording;

  std::vector<Target> targets;
  add_native_targets(command, memory, options, source_files, frontend.log, targets);
  for (auto& source : runtime_sources(options, scripts, frontend.log))
    targets.push_back(live_target(std::move(source)));
  for (const std::string& path : options.input.files) {
    Profile profile = refinement.apply(read_input(path, options.input, frontend));
    frontend.show(profile.notices());
    targets.push_back(file_target(path, std::move(profile)));
  }
  service.targets = with_all_sources(std::move(targets), options.accept_runtimes);
}

bool Sources::ended() const {
  return std::ranges::all_of(service.targets, [](const Target& target) {
    return !target.live || target.live->source().ended();
  });
}

std::size_t Sources::count(Presence presence) const {
  return std::ranges::count_if(service.targets, [presence](const Target& target) {
    return target.live && !target.live->source().ended() &&
           target.live->source().presence() == presence;
  });
}

}  // namespace stackwire::app
