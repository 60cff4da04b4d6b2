#include "server/cli/terminal/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace stackwire::cli {
namespace {

struct Advice {
  std::string_view code;
  /// A format string. `{text}` is the diagnostic's own text, and `{0}` to `{2}` are its arguments.
  std::string_view text;
};

constexpr std::array kAdvice = {
    Advice{"binary_not_found", "{text} Put a copy in a folder, and pass that folder with --symfs."},
    Advice{"binary_not_opened",
           "{text} Start the server with --symfs, or run stackwire open on the profile instead."},
    Advice{"binary_rebuilt",
           "{text} Put the recorded version in a folder, and pass that folder with --symfs."},
    Advice{"build_id_mismatch",
           "{text} Put the recorded version in a folder, and pass that folder with --symfs."},
    Advice{"calls_left_out", "{text} --focus, --top or --full shows more."},
    Advice{"cpu_time_without_stack", "{text} Try a higher --rate."},
    Advice{"dotnet_wall_time", "{text} --vm-tag CPU_TIME keeps only those."},
    Advice{"downsampled", "{text} --max-entries sets the limit."},
    Advice{"jit_file_ignored",
           "{text} To use it anyway, copy it into a folder and pass that folder with --symfs."},
    Advice{"kernel_symbols_missing", "{text} You can supply a copy with --symfs."},
    Advice{"libraries_not_opened",
           "{text} Start the server with --symfs, or run stackwire open on the profile instead."},
    Advice{"lines_left_out", "{text} --top or --full shows more."},
    Advice{"metric_not_recorded",
           "--metric {0} has no effect on the {1} source, which records {2}."},
    Advice{"no_own_code", "{text} Use --own-path DIR to say where your code is."},
    Advice{"no_resident_growth", "{text} For allocations, start stackwire with --memory."},
    Advice{"only_first_rows", "report --full shows all rows."},
    Advice{"only_live_objects", "{text} Record with --metric alloc_space for that."},
    Advice{"other_metrics", "--metric also shows: {0}"},
    Advice{"privileged_process", "{text} To sample it, use sudo and --sampler ptrace."},
    Advice{"profile_without_memory", "{text} Record with --memory."},
    Advice{"recording_full", "{text} Raise --max-samples to keep more."},
    Advice{"recording_oversized", "{text} A larger --max-memory would keep it."},
    Advice{"samples_lost", "{text} Try a lower --rate or a smaller --stack-size."},
    Advice{"several_events", "{text} Choose another with --event."},
    Advice{"source_not_found", "{text} Use --source-root DIR to say where to look."},
    Advice{"source_not_served",
           "DevTools cannot show {0}, because the extension is not a known source file type. Use "
           "--source-root to allow it."},
    Advice{"threads_in_other_metric", "{text} --metric {1} shows theirs."},
    Advice{"threads_left_out", "{text} (--full shows them)"},
    Advice{"unsymbolized_code",
           "{text} Install its debug package, set DEBUGINFOD_URLS, or pass --symfs a folder with "
           "an unstripped copy."},
};

}  // namespace

std::string with_advice(const Diagnostic& diagnostic) {
  const auto* const advice = std::ranges::find(kAdvice, diagnostic.code, &Advice::code);
  if (advice == kAdvice.end()) return diagnostic.text;
  // A diagnostic that was read from a file can have any number of arguments.
  const auto argument = [&](std::size_t index) {
    return index < diagnostic.arguments.size() ? diagnostic.arguments[index] : "";
  };
  return fmt::format(fmt::runtime(advice->text), argument(0), argument(1), argument(2),
                     fmt::arg("text", diagnostic.text));
}

}  // namespace stackwire::cli
