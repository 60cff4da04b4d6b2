#include "server/capture/native_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "server/capture/capture_source.h"

namespace stackwire {
namespace {

class ProgramSource final : public native::CaptureSource {
 public:
  ProgramSource(NativeProgram program, NativeOptions options)
      : CaptureSource(std::move(options)), program_(std::move(program)) {
    // The id of any of its threads names a process too.
    const int asked = program_.pid;
    program_.pid = procfs::status_number(asked, "Tgid").value_or(asked);
    pidfd_ = procfs::open_pidfd(program_.pid);
    const std::optional<procfs::Status> status = procfs::status(program_.pid, program_.pid);
    if (!status) throw Error(fmt::format("there is no process with pid {}", asked));
    start_time_ = status->start_time;
    if (program_.title.empty()) {
      std::string words = procfs::read(program_.pid, "cmdline").value_or("");
      std::ranges::replace(words, '\0', ' ');
      words.resize(words.find_last_not_of(' ') + 1);
      program_.title = words.empty() ? status->name : words;
    }
  }

  [[nodiscard]] SourceInfo info() const override {
    return {program_.title, fmt::format("process://{}/", program_.pid), "native"};
  }

  [[nodiscard]] bool ended() const override {
    // This is asked a hundred times a second, and /proc is slow to answer.
    pollfd exit{pidfd_.get(), POLLIN};
    if (pidfd_ && ::poll(&exit, 1, 0) == 0) return false;
    const std::optional<procfs::Status> status = procfs::status(program_.pid, program_.pid);
    if (!status || status->start_time != start_time_) return true;
    // The other threads may outlive the first.
    return status->has_exited() && !procfs::is_alive(program_.pid);
  }

  [[nodiscard]] std::int64_t resident_bytes() const override {
    return ended() ? 0 : resident_bytes_of({program_.pid});
  }

 private:
  native::Scope scope_now() override {
    if (ended()) throw Error(fmt::format("{} (pid {}) has exited", program_.title, program_.pid));
    return {.pid = program_.pid,
            .is_held = program_.is_held && program_.is_held(),
            .heap_ring = program_.heap_ring};
  }

  NativeProgram program_;
  Descriptor pidfd_;
  std::uint64_t start_time_ = 0;
};

}  // namespace

SamplerKind choose_sampler(SamplerKind asked, bool wall, const Log& log) {
  const native::Capabilities host = native::host_capabilities();
  const SamplerKind chosen = native::resolve_sampler({.options = {asked}, .is_wall = wall}, host);
  if (chosen != asked && host.perf_refusal && !wall)
    log(LogLevel::info,
        "sampling with ptrace, which slows the program more, because " + *host.perf_refusal);
  return chosen;
}

std::unique_ptr<Source> native_source(NativeProgram program, NativeOptions options) {
  return std::make_unique<ProgramSource>(std::move(program), std::move(options));
}

}  // namespace stackwire
