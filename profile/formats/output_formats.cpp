#include <fmt/core.h>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/formats/cpuprofile/cpuprofile.h"
#include "profile/formats/folded/folded.h"
#include "profile/formats/formats.h"
#include "profile/formats/html/html.h"
#include "profile/formats/perfetto/perfetto.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/formats/speedscope/speedscope.h"
#include "profile/formats/svg/svg.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

constexpr std::array kOutputFormats = {
    OutputFormat{.name = "devtools",
                 .extension = ".json",
                 .write = write_devtools_trace,
                 .shows_only_time = true,
                 .holds_sources = true,
                 .is_for_devtools = true},
    OutputFormat{.name = "perfetto",
                 .extension = ".perfetto.json",
                 .write = write_perfetto,
                 .shows_only_time = true},
    OutputFormat{
        .name = "pftrace", .extension = ".pftrace", .write = write_pftrace, .compressed = true},
    OutputFormat{.name = "cpuprofile",
                 .extension = ".cpuprofile",
                 .write = write_cpuprofile,
                 .shows_only_time = true,
                 .is_for_devtools = true},
    OutputFormat{.name = "heapprofile", .extension = ".heapprofile", .write = write_heap_profile},
    OutputFormat{.name = "pprof", .extension = ".pb.gz", .write = write_pprof, .compressed = true},
    OutputFormat{
        .name = "folded", .extension = ".folded", .write = write_folded, .holds_one_metric = true},
    OutputFormat{.name = "speedscope", .extension = ".speedscope.json", .write = write_speedscope},
    OutputFormat{.name = "svg",
                 .extension = ".svg",
                 .write = write_svg,
                 .holds_one_metric = true,
                 .opens_in_browser = true},
    OutputFormat{.name = "html",
                 .extension = ".html",
                 .write = write_html,
                 .holds_one_metric = true,
                 .opens_in_browser = true},
};

}  // namespace

std::span<const OutputFormat> output_formats() { return kOutputFormats; }

const OutputFormat& output_format_of_path(std::string_view path) {
  if (!path.ends_with(".pb.gz")) take_suffix(path, ".gz");
  if (path.ends_with(".pprof")) return output_format("pprof");
  for (const OutputFormat& format : output_formats().subspan(1)) {
    // A name that ends in .perfetto.json gets a DevTools trace, which Perfetto opens too.
    if (path.ends_with(format.extension) && format.name != "perfetto") return format;
  }
  return kOutputFormats.front();
}

const OutputFormat& output_format(std::string_view name) {
  std::string known;
  for (const OutputFormat& format : kOutputFormats) {
    if (format.name == name) return format;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", format.name);
  }
  throw Error(fmt::format("there is no output format '{}'; choose from {}", name, known));
}

}  // namespace stackwire
