#include "server/files/source_fingerprints.h"

#include "profile/base/text.h"
#include "profile/base/url.h"
#include "profile/model/own_code.h"
#include "profile/model/source_fingerprint.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kSourceNewerThanProcess{
    "source_newer_than_process",
    "Times may be on the wrong lines of {}, which changed after the program was started."};

constexpr std::size_t kMaxFingerprintedFiles = 20'000;

}  // namespace

bool SourceFingerprints::was_edited_while_running(const std::string& path,
                                                  const Program& program) const {
  // The start of a process is known only to a second. One that began during the capture may well
  // have written the file itself.
  const auto running_from = program.started() + std::chrono::seconds(2);
  if (running_from >= started_) return false;
  const OpenedFile opened = program.open(path);
  if (!opened) return false;
  const auto edited = std::chrono::system_clock::from_time_t(opened.status.st_mtime);
  return running_from < edited && edited < started_;
}

void SourceFingerprints::add(const Function& function, const Program& program,
                             const SourceFiles& files, ProfileBuilder& batch) {
  if (known_.size() >= kMaxFingerprintedFiles && !known_.contains(function.url)) return;
  const auto [entry, is_new] = known_.try_emplace(function.url);
  KnownFile& file = entry->second;
  if (is_new || program.start_ticks > file.start_ticks) {
    const std::optional<std::string> path = path_of_file_url(function.url);
    const std::optional<std::string> text = path ? files.find(function.url).text : std::nullopt;
    file = {text ? source_fingerprint(*text) : file.fingerprint, program.start_ticks};
    if (is_new && text && warnings_left_ > 0 && function.kind == FunctionKind::script &&
        is_own_code(function) && was_edited_while_running(*path, program)) {
      --warnings_left_;
      batch.warn(kSourceNewerThanProcess(file_name(*path)));
    }
  }
  if (!file.fingerprint.empty()) batch.set_source_fingerprint(function.url, file.fingerprint);
}

}  // namespace stackwire
