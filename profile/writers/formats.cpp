#include "profile/writers/formats.h"

#include <fmt/core.h>

#include "profile/model/error.h"
#include "profile/writers/cpuprofile.h"
#include "profile/writers/folded.h"
#include "profile/writers/pprof.h"
#include "profile/writers/trace/devtools_trace.h"

namespace stackwire {
namespace {

constexpr std::array kOutputFormats = {
    OutputFormat{"devtools", write_devtools_trace},
    OutputFormat{"cpuprofile", write_cpuprofile},
    OutputFormat{"pprof", write_pprof, true},
    OutputFormat{"folded", write_folded},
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
