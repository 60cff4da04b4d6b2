#include "server/app/input_files.h"

#include <fmt/chrono.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <filesystem>

#include "profile/base/encoding.h"
#include "profile/base/text.h"
#include "profile/formats/formats.h"
#include "profile/formats/input/options.h"
#include "profile/model/merge.h"
#include "profile/native/resolve/late_names.h"
#include "profile/native/resolve/symbol_store.h"
#include "profile/query/thin.h"
#include "profile/query/time_chart.h"
#include "server/app/debuginfod.h"
#include "server/app/source_text.h"
#include "server/cli/terminal/progress.h"
#include "server/cli/terminal/terminal.h"
#include "server/files/perf_folder.h"
#include "server/system/read_file.h"

namespace stackwire::cli {
namespace {

/// DevTools loads a file as one JavaScript string, and V8 has none longer than 512 MiB.
constexpr std::size_t kNearlyTooLargeBytes = std::size_t{450} << 20;

OutputGenerator with_progress(OutputGenerator content, std::string path, std::size_t& bytes) {
  ProgressLine progress(fmt::format("writing {}", file_name(path)));
  while (auto piece = content.next()) {
    bytes += piece->size();
    if (path != "-") progress.show(fmt::format("{} MiB", bytes >> 20));
    co_yield std::move(*piece);
  }
}

/// Each binary that is being read takes a descriptor, and perf events one for each thread and CPU.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

native::SymbolOptions symbol_options(const InputOptions& options, HostFiles::Processes processes) {
  raise_descriptor_limit();
  // An upload is not trusted to start downloads, and a live sampler has no time for them.
  const bool may_download = processes == HostFiles::Processes::recorded;
  return {may_download ? std::make_shared<DownloadingFiles>(processes, options.symfs)
                       : std::make_shared<HostFiles>(processes, options.symfs),
          !options.no_inlines, std::make_shared<native::SymbolStore>()};
}

namespace {

bool can_be_named_later(std::string_view format) {
  return format == "chrome-trace" || format == "journal" || format == "pprof";
}

bool is_from_firefox(std::string_view format) {
  return format.starts_with("firefox") || format == "gecko";
}

bool is_bare_address(const Function& function) {
  return function.name.starts_with("0x") || function.name.find("+0x") != std::string::npos;
}

/// These options act where addresses get their names, which most formats have behind them.
void warn_of_unused_symbol_options(std::string_view name, std::string_view format,
                                   const InputOptions& options) {
  const bool has_addresses = format == "perf" || format == "hiperf";
  const auto warn = [&](std::string_view option) {
    log(LogLevel::warning,
        fmt::format("{} has no effect on {}, whose frames already have their names.", option,
                    name));
  };
  const bool is_named_now = has_addresses || (can_be_named_later(format) && !options.symfs.empty());
  if (options.no_inlines && !is_named_now && format != "perf-script") warn("--no-inlines");
  if (!options.symfs.empty() && !has_addresses && !can_be_named_later(format) &&
      !is_from_firefox(format))
    warn("--symfs");
}

}  // namespace

Profile with_late_names(Profile profile, const InputOptions& options) {
  return native::with_late_binary_names(std::move(profile),
                                        symbol_options(options, HostFiles::Processes::recorded));
}

Profile read_input(const std::string& path, const InputOptions& options) {
  const std::string name = path == "-" ? "standard input" : path;
  ProgressLine progress(fmt::format("reading {}", file_name(name)));
  ReadOptions reading{.symbols = symbol_options(options, HostFiles::Processes::recorded),
                      .event = options.filter.metric};
  reading.name_address = native::library_namer(reading.symbols.files);
  reading.progress = [&](double done) { progress.show(fmt::format("{:.0f}%", 100 * done)); };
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
  warn_of_unused_symbol_options(name, profile.format, options);
  if ((options.symfs.empty() && !has_debuginfod_servers()) || !can_be_named_later(profile.format))
    return profile;
  return with_late_names(std::move(profile), options);
}

Profile read_upload(const std::string& name, Bytes content, const InputOptions& options) {
  const native::SymbolOptions symbols = symbol_options(options, HostFiles::Processes::uploaded);
  Profile profile =
      read_profile(name, std::move(content),
                   {.symbols = symbols, .name_address = native::library_namer(symbols.files)});
  if (is_from_firefox(profile.format) && std::ranges::any_of(profile.functions, is_bare_address)) {
    profile.warnings.emplace_back(
        "Some native frames are only addresses: an upload opens no library outside the server's "
        "--symfs folders. Run stackwire open on the profile instead.");
  }
  if (options.symfs.empty() || !can_be_named_later(profile.format)) return profile;
  return native::with_late_binary_names(std::move(profile), symbols);
}

Profile read_inputs(const InputOptions& options) {
  std::vector<Profile> profiles;
  profiles.reserve(options.files.size());
  for (const std::string& path : options.files) profiles.push_back(read_input(path, options));
  if (profiles.size() > 1 && share_clock(profiles)) {
    log(LogLevel::info, "The profiles share a clock, so they were aligned by it.");
  }
  return merge(std::move(profiles));
}

const OutputFormat& format_of(const OutputOptions& options) {
  return options.format.empty() ? output_format_of_path(options.path)
                                : output_format(options.format);
}

ProfileOutput::ProfileOutput(const OutputOptions& options)
    : format_(format_of(options)),
      path_(options.path),
      max_entries_(options.max_entries),
      embeds_sources_(options.embed_sources),
      file_(options.path) {
  if (embeds_sources_ && format_.name != "devtools") {
    throw Error(fmt::format(
        "--embed-sources needs the format devtools, and {} has no place for them", format_.name));
  }
  if (!embeds_sources_ && !options.source_roots.empty())
    log(LogLevel::warning, "--source-root has no effect without --embed-sources.");
}

void ProfileOutput::write(const Selection& whole, const FindSource& find_source) {
  const std::shared_ptr<const Profile> thinned = thin(whole, max_entries_);
  if (thinned) log(LogLevel::warning, thinned->warnings.back());
  const Selection selection = thinned ? *thinned : whole;
  if (format_.shows_only_time) {
    for (const std::string& sentence : TimeChart(selection).legend()) log(LogLevel::info, sentence);
  }
  std::size_t bytes = 0;
  OutputGenerator content = with_progress(
      embeds_sources_
          ? write_trace_with_sources(selection, sources_to_embed(selection, find_source))
          : format_.write(selection),
      path_, bytes);
  const bool compress = path_.ends_with(".gz") && !format_.compressed;
  file_.write(compress ? gzip(std::move(content)) : std::move(content));
  if (bytes > kNearlyTooLargeBytes &&
      (format_.name == "devtools" || format_.name == "cpuprofile")) {
    log(LogLevel::warning, fmt::format("The output has {} MiB of JSON, and DevTools may fail to "
                                       "open more than 512. Cut a window with --from and --to.",
                                       bytes >> 20));
  }
}

std::string fresh_file_name(std::string_view subject, std::string_view ending) {
  const std::string stem =
      fmt::format("{}-{:%Y%m%d-%H%M%S}", subject, fmt::localtime(std::time(nullptr)));
  std::string name = stem + std::string(ending);
  std::error_code unknown;
  // "-2" would read as the number of one of several --runs.
  for (int copy = 2; std::filesystem::exists(name, unknown) ||
                     std::filesystem::exists(name + ".partial", unknown);
       ++copy)
    name = fmt::format("{}_{}{}", stem, copy, ending);
  return name;
}

}  // namespace stackwire::cli
