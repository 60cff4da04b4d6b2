#include "tests/fuzz/targets.h"

#include <fmt/core.h>

#include <map>

#include "profile/base/error.h"
#include "profile/formats/formats.h"
#include "profile/query/diff.h"
#include "profile/query/downsample.h"
#include "profile/query/flame_graph.h"
#include "profile/render/report_text.h"
#include "tests/fuzz/parsers.h"

namespace stackwire::fuzz {
namespace {

std::string summary_of(const Profile& profile) {
  std::string text = fmt::format(
      "{} threads={} functions={} samples={}", profile.format.empty() ? "profile" : profile.format,
      profile.threads.size(), profile.functions.size(), profile.sample_count());
  std::size_t waits = 0;
  std::size_t blocks = 0;
  for (const Thread& thread : profile.threads) {
    waits += thread.waits.size();
    blocks += thread.blocks.size();
  }
  if (waits > 0) text += fmt::format(" waits={}", waits);
  if (blocks > 0) text += fmt::format(" blocks={}", blocks);
  for (const auto& [cause, count] : profile.losses) text += fmt::format(" {}={}", cause, count);
  return text;
}

void check_sample_times(const Profile& profile) {
  for (const Thread& thread : profile.threads) {
    for (std::size_t metric = 0; metric < thread.streams.size(); ++metric) {
      Timestamp earliest = profile.start();
      for (const Sample sample : thread.streams[metric]) {
        require(sample.time >= earliest && sample.end() <= profile.end(),
                "a sample is out of order, or outside the profile");
        earliest = profile.metrics[metric].overlaps() ? sample.time : sample.end();
      }
    }
  }
}

}  // namespace

void require(bool holds, const char* violation) {
  if (!holds) throw std::logic_error(violation);
}

// Each input gets only one writer or query, which leaves most of the fuzzer's time to the reader.
std::string use_profile(const Profile& profile, std::size_t choice) {
  check_sample_times(profile);
  const std::span<const OutputFormat> formats = output_formats();
  choice %= formats.size() + 3;
  try {
    if (choice < formats.size()) {
      formats[choice].write(profile).join();
    } else if (choice == formats.size()) {
      report_table(make_report(profile), SIZE_MAX);
    } else if (choice == formats.size() + 1) {
      if (const auto downsampled = downsample(profile, 3)) make_diff(profile, *downsampled);
    } else {
      make_flame_graph(profile, nullptr, {});
    }
  } catch (const Error& error) {
    // A writer may refuse a metric that its format cannot hold. The input was still read.
    require(*error.what() != '\0', "an error has no message");
  }
  return summary_of(profile);
}

Profile script_profile() {
  ProfileBuilder builder;
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::observed);
  for (std::int32_t i = 0; i < 8; ++i) {
    const FunctionId frame = builder.function(
        {.name = "f", .url = i < 6 ? "file:///app.js" : "", .line = i % 3, .column = i * 7});
    builder.add_sample(thread, {.time = Timestamp(std::chrono::milliseconds(i)),
                                .stack = builder.stack(StackId::idle, frame, i)});
  }
  return std::move(builder).finish();
}

std::string run_target(std::string_view target, std::string_view input) {
  static const std::map<std::string_view, std::string (*)(std::string_view)> parsers = {
      {"cdp", speak_cdp},
      {"code-names", read_names_of_code},
      {"dart-classes", read_dart_class_sizes},
      {"dial-in", dial_in_to_a_recording},
      {"elf", walk_binary},
      {"embedded-sources", read_sources_of_trace},
      {"heap-agent", receive_from_heap_agent},
      {"heap-ring", drain_heap_ring},
      {"java-source", read_java_source},
      {"jit-symbols", read_jit_symbols},
      {"jvm-attach", read_attach_reply},
      {"loaded-elf", rebuild_binary},
      {"proc", read_proc_file},
      {"script", find_source_map},
      {"sock-diag", read_socket_diagnostics},
      {"source-map", apply_source_map},
      {"summary", read_stored_summary},
      {"v8-heap", read_v8_heap_samples},
      {"x86", decode_instructions}};
  try {
    // Every other folder holds the files of one profile format.
    const auto parser = parsers.find(target);
    return parser == parsers.end() ? read_any_profile(input) : parser->second(input);
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error has no message");
    return "refused";
  }
}

}  // namespace stackwire::fuzz
