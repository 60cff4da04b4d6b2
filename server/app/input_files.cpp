#include "server/app/input_files.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>

#include "profile/base/text.h"
#include "profile/formats/formats.h"
#include "profile/formats/input/options.h"
#include "profile/model/merge.h"
#include "profile/native/resolve/late_names.h"
#include "profile/native/resolve/symbol_store.h"
#include "server/app/debuginfod.h"
#include "server/files/perf_folder.h"
#include "server/system/read_file.h"

namespace stackwire::app {
namespace {

/// Each binary that is being read takes a descriptor, and perf events one for each thread and CPU.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

bool can_be_named_later(std::string_view format) {
  return input_format(format).native_frames == NativeFrames::names_and_addresses;
}

bool is_bare_address(const Function& function) {
  return function.name.starts_with("0x") || function.name.find("+0x") != std::string::npos;
}

}  // namespace

native::SymbolOptions symbol_options(const InputOptions& options, HostFiles::Processes processes,
                                     const Frontend& frontend) {
  raise_descriptor_limit();
  // An upload is not trusted to start downloads, and a live sampler has no time for them.
  const bool may_download = processes == HostFiles::Processes::recorded;
  return {may_download ? std::make_shared<DownloadingFiles>(processes, options.symfs, frontend)
                       : std::make_shared<HostFiles>(processes, options.symfs),
          !options.no_inlines, std::make_shared<native::SymbolStore>()};
}

Profile with_late_names(Profile profile, const InputOptions& options, const Frontend& frontend) {
  return native::with_late_binary_names(
      std::move(profile), symbol_options(options, HostFiles::Processes::recorded, frontend));
}

Profile read_input(const std::string& path, const InputOptions& options, const Frontend& frontend) {
  const std::string name = path == "-" ? "standard input" : path;
  const Progress progress = frontend.start_progress(fmt::format("reading {}", file_name(name)));
  ReadOptions reading{.symbols = symbol_options(options, HostFiles::Processes::recorded, frontend),
                      .event = options.filter.metric};
  reading.name_address = native::library_namer(reading.symbols.files);
  reading.progress = [&](double done) { progress(fmt::format("{:.0f}%", 100 * done)); };
  if (is_perf_folder(path)) {
    Profile profile;
    with_perf_folder(path, [&](Bytes head, std::vector<Bytes> parts) {
      reading.perf_data_parts = std::move(parts);
      profile = read_profile(name, std::move(head), std::move(reading));
    });
    return profile;
  }
  Profile profile = parse_file(
      path, [&](Bytes bytes) { return read_profile(name, std::move(bytes), std::move(reading)); });
  frontend.on_file_read(name, profile.format);
  if ((options.symfs.empty() && !has_debuginfod_servers()) || !can_be_named_later(profile.format))
    return profile;
  return with_late_names(std::move(profile), options, frontend);
}

Profile read_upload(const std::string& name, Bytes content, const InputOptions& options) {
  const native::SymbolOptions symbols = symbol_options(options, HostFiles::Processes::uploaded);
  Profile profile =
      read_profile(name, std::move(content),
                   {.symbols = symbols, .name_address = native::library_namer(symbols.files)});
  if (input_format(profile.format).native_frames == NativeFrames::library_offsets &&
      std::ranges::any_of(profile.functions, is_bare_address)) {
    constexpr DiagnosticKind kLibrariesNotOpened{
        "libraries_not_opened",
        "Some native frames are unsymbolized, because an upload may use only the libraries in the "
        "server's symbol folders."};
    profile.diagnostics.push_back(kLibrariesNotOpened());
  }
  if (options.symfs.empty() || !can_be_named_later(profile.format)) return profile;
  return native::with_late_binary_names(std::move(profile), symbols);
}

Profile read_inputs(const InputOptions& options, const Frontend& frontend) {
  std::vector<Profile> profiles;
  profiles.reserve(options.files.size());
  for (const std::string& path : options.files)
    profiles.push_back(read_input(path, options, frontend));
  if (profiles.size() > 1 && share_clock(profiles)) {
    frontend.log(LogLevel::info, "The profiles share a clock, so they were aligned by it.");
  }
  return merge(std::move(profiles));
}

}  // namespace stackwire::app
