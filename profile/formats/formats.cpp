#include "profile/formats/formats.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/base/budget.h"
#include "profile/base/check.h"
#include "profile/base/encoding.h"
#include "profile/base/error.h"
#include "profile/formats/cpuprofile/cpuprofile.h"
#include "profile/formats/cpuprofile/sample_lists.h"
#include "profile/formats/dart/dart.h"
#include "profile/formats/folded/folded.h"
#include "profile/formats/format_errors.h"
#include "profile/formats/gecko/gecko.h"
#include "profile/formats/hermes/hermes.h"
#include "profile/formats/jfr/jfr.h"
#include "profile/formats/journal/journal.h"
#include "profile/formats/neutral/neutral.h"
#include "profile/formats/perf/perf.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/formats/speedscope/speedscope.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kFileWithoutSamples{
    "file_without_samples",
    "{} has no samples. The profiler may have been off, or the program idle or too short-lived."};

/// An input is read by the first format that recognises it.
constexpr std::array kInputFormats = {
    InputFormat{"perf", is_perf_data, read_perf_data, NativeFrames::addresses},
    InputFormat{"hiperf", nullptr, read_perf_data, NativeFrames::addresses},
    InputFormat{"journal", is_journal, read_journal, NativeFrames::names_and_addresses},
    InputFormat{"jfr", is_jfr, read_jfr},
    InputFormat{"dart", is_dart, read_dart},
    InputFormat{"dart-devtools", is_dart_devtools, read_dart_devtools},
    InputFormat{"hermes", is_hermes, read_hermes},
    InputFormat{"firefox-processed", is_firefox_processed, read_gecko,
                NativeFrames::library_offsets},
    InputFormat{"gecko", is_gecko, read_gecko, NativeFrames::library_offsets},
    InputFormat{"heapprofile", is_heap_profile, read_heap_profile},
    InputFormat{"cpuprofile", is_cpuprofile, read_cpuprofile},
    InputFormat{"speedscope", is_speedscope, read_speedscope},
    InputFormat{"neutral", is_neutral, read_neutral},
    InputFormat{"chrome-trace", is_trace, read_trace, NativeFrames::names_and_addresses},
    InputFormat{"pprof", is_pprof, read_pprof, NativeFrames::names_and_addresses},
    InputFormat{"perf-script", is_perf_script, read_perf_script, NativeFrames::names_with_inlines},
    InputFormat{"folded", is_folded, read_folded},  // It is last because it matches the most.
};

const InputFormat& format_of(Input& input) {
  if (input.data().empty()) throw Error("it is empty");
  if (const auto kind = other_kind_of_file(input.data())) throw Error(std::string(*kind));
  // Asking for a key makes simdjson index the whole text, which this reader can avoid.
  if (looks_like_v8_output(input.data())) return input_format("cpuprofile");
  // A neutral profile may have extra keys, including those that identify other formats.
  if (is_named_neutral(input)) return input_format("neutral");
  std::string known;
  for (const InputFormat& format : kInputFormats) {
    if (format.recognises == nullptr) continue;
    if (format.recognises(input)) return format;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", format.name);
  }
  throw Error(unknown_format_message(input, known));
}

/// Refuses a profile in which the sum of a metric could overflow.
void check_totals(const Profile& profile) {
  for (std::size_t i = 0; i < profile.metrics.size(); ++i) {
    const Metric& metric = profile.metrics[i];
    std::int64_t room = kMaxTotal;
    const auto take = [&](std::int64_t amount) {
      if (amount > room || amount < -room) {
        throw Error(
            metric.is_time()
                ? "the total time of its threads exceeds the limit of 73 years"
                : fmt::format("the total of its metric {} exceeds the limit of 2^61", metric.name));
      }
      room -= std::abs(amount);
    };
    for (const Thread& thread : profile.threads) {
      const Samples& samples = thread.samples(MetricId(i));
      if (samples.has_values()) {
        for (const Sample sample : samples) take(sample.weight());
      } else if (!samples.empty()) {
        take((samples.back().end() - samples.front().time).count());
      }
      if (is_block_metric(metric.name)) {
        for (const Block& block : thread.blocks) take(block.bytes);
      }
      if (metric.name != kWaitMetric) continue;
      for (const Wait& wait : thread.waits) take(wait.time.length().count());
    }
  }
}

}  // namespace

const InputFormat& input_format(std::string_view name) {
  const auto* const format = std::ranges::find(kInputFormats, name, &InputFormat::name);
  STACKWIRE_ASSERT(format != kInputFormats.end());
  return *format;
}

Profile read_profile(const std::string& name, Bytes saved, ReadOptions options) {
  ProfileBuilder builder;
  try {
    {
      const budget::ExpansionLimit limit(0);
      for (const Bytes& part : options.perf_data_parts) budget::add_input(part.data.size());
      // The input is freed before the samples are sorted, which takes memory too.
      Input input(name, decode(std::move(saved)), std::move(options));
      const InputFormat& format = format_of(input);
      builder.set_format(format.name);
      format.read(input, builder);
    }
    if (builder.draft().is_empty() && builder.draft().diagnostics.empty()) {
      builder.warn(kFileWithoutSamples(name));
    }
    Profile profile = std::move(builder).finish();
    check_totals(profile);
    return profile;
  } catch (const budget::Exceeded& excess) {
    throw TooLarge(fmt::format("{}: {}", name, excess.what()));
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace stackwire
