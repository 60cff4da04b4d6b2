#include "profile/writers/formats.h"

#include <fmt/core.h>

#include "profile/model/error.h"
#include "profile/writers/cpuprofile.h"
#include "profile/writers/folded.h"
#include "profile/writers/perfetto/perfetto.h"
#include "profile/writers/pprof.h"
#include "profile/writers/trace/devtools_trace.h"

namespace stackwire {
namespace {

constexpr std::array kOutputFormats = {
    OutputFormat{"devtools", ".json", write_devtools_trace},
    OutputFormat{"perfetto", ".perfetto.json", write_perfetto},
    OutputFormat{"cpuprofile", ".cpuprofile", write_cpuprofile},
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
