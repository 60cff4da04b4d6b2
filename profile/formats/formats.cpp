#include "profile/formats/formats.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/base/encoding.h"
#include "profile/base/error.h"
#include "profile/formats/cpuprofile/cpuprofile.h"
#include "profile/formats/dart/dart.h"
#include "profile/formats/folded/folded.h"
#include "profile/formats/gecko/gecko.h"
#include "profile/formats/hermes/hermes.h"
#include "profile/formats/journal/journal.h"
#include "profile/formats/neutral/neutral.h"
#include "profile/formats/perf/perf.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/formats/speedscope/speedscope.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

struct InputFormat {
  /// The `format` of a report.
  std::string_view name;
  bool (*recognises)(Input&);
  void (*read)(Input&, ProfileBuilder&);
};

/// The first that recognises an input reads it.
constexpr std::array kInputFormats = {
    InputFormat{"perf", is_perf_data, read_perf_data},
    InputFormat{"journal", is_journal, read_journal},
    InputFormat{"dart", is_dart, read_dart},
    InputFormat{"dart-devtools", is_dart_devtools, read_dart_devtools},
    InputFormat{"hermes", is_hermes, read_hermes},
    InputFormat{"firefox-processed", is_firefox_processed, read_gecko},
    InputFormat{"gecko", is_gecko, read_gecko},
    InputFormat{"cpuprofile", is_cpuprofile, read_cpuprofile},
    InputFormat{"speedscope", is_speedscope, read_speedscope},
    InputFormat{"neutral", is_neutral, read_neutral},
    InputFormat{"chrome-trace", is_trace, read_trace},
    InputFormat{"pprof", is_pprof, read_pprof},
    InputFormat{"perf-script", is_perf_script, read_perf_script},
    InputFormat{"folded", is_folded, read_folded},  // Last: much text ends its lines in numbers.
};

const InputFormat& format_of(Input& input) {
  if (input.data().empty()) throw Error("it is empty");
  std::string known;
  for (const InputFormat& format : kInputFormats) {
    if (format.recognises(input)) return format;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", format.name);
  }
  // Hermes writes its profile to standard error, after whatever else went there.
  const std::size_t json = input.data().find("\n{");
  if (json != std::string_view::npos && !input.is_json_object()) {
    throw Error(
        fmt::format("byte {}: JSON starts here, after other text; remove that text", json + 1));
  }
  throw Error("its format is unknown; the known ones are " + known);
}

/// No sum of its samples' lengths can overflow then.
bool can_be_summed(const Profile& profile) {
  Duration room = kMaxTime;
  return std::ranges::all_of(profile.threads, [&room](const Thread& thread) {
    if (!thread.samples.empty()) room -= thread.samples.back().end() - thread.samples.front().time;
    return room >= Duration{};
  });
}

}  // namespace

Profile read_profile(const std::string& name, Bytes saved, ReadOptions options) {
  ProfileBuilder builder;
  try {
    Input input(name, decode(std::move(saved)), std::move(options));
    const InputFormat& format = format_of(input);
    builder.set_format(format.name);
    format.read(input, builder);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", name, error.what()));
  }
  if (builder.draft().sample_rows() == 0 && builder.draft().warnings.empty()) {
    builder.warn(
        fmt::format("{} has no samples. The profiler may have been off, or the program "
                    "idle or too short-lived.",
                    name));
  }
  Profile profile = std::move(builder).finish();
  if (!can_be_summed(profile)) throw Error(name + ": its threads add up to more than 73 years");
  return profile;
}

}  // namespace stackwire
