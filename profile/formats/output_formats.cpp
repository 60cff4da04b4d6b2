#include <fmt/core.h>

#include "profile/base/error.h"
#include "profile/formats/cpuprofile/cpuprofile.h"
#include "profile/formats/folded/folded.h"
#include "profile/formats/formats.h"
#include "profile/formats/perfetto/perfetto.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

constexpr std::array kOutputFormats = {
    OutputFormat{"devtools", ".json", write_devtools_trace, false, true},
    OutputFormat{"perfetto", ".perfetto.json", write_perfetto, false, true},
    OutputFormat{"cpuprofile", ".cpuprofile", write_cpuprofile, false, true},
    OutputFormat{"pprof", ".pb.gz", write_pprof, true},
    OutputFormat{"folded", ".folded", write_folded},
};

}  // namespace

std::span<const OutputFormat> output_formats() { return kOutputFormats; }

const OutputFormat& output_format(std::string_view name) {
  std::string known;
  for (const OutputFormat& format : kOutputFormats) {
    if (format.name == name) return format;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", format.name);
  }
  throw Error(fmt::format("there is no output format '{}'; choose from {}", name, known));
}

}  // namespace stackwire
