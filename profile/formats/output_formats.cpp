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
    OutputFormat{"devtools", ".json", write_devtools_trace, false, true},
    OutputFormat{"perfetto", ".perfetto.json", write_perfetto, false, true},
    OutputFormat{"pftrace", ".pftrace", write_pftrace, true},
    OutputFormat{"cpuprofile", ".cpuprofile", write_cpuprofile, false, true},
    OutputFormat{"heapprofile", ".heapprofile", write_heap_profile},
    OutputFormat{"pprof", ".pb.gz", write_pprof, true},
    OutputFormat{"folded", ".folded", write_folded},
    OutputFormat{"speedscope", ".speedscope.json", write_speedscope},
    OutputFormat{"svg", ".svg", write_svg},
    OutputFormat{"html", ".html", write_html},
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
