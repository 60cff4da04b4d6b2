#include "server/capture/native_source.h"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>

#include "server/capture/capture.h"
#include "server/capture/live_resolver.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kNoPageFaults{
    "page_faults_not_sampled",
    "There is no resident_growth, because page faults can be sampled only with perf events."};

class NativeSource final : public Source {
 public:
  NativeSource(NativeProgram program, NativeOptions options)
      : program_(std::move(program)), options_(std::move(options)) {
    // The id of any of its threads names a process too.
    const int asked = program_.pid;
    program_.pid = procfs::status_number(asked, "Tgid").value_or(asked);
    pidfd_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, program_.pid, 0)));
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

  [[nodiscard]] bool has_growth_on_request() const override {
    return !options_.memory && options_.sampler == SamplerKind::perf;
  }

  [[nodiscard]] std::int64_t resident_bytes() const override {
    if (ended()) return 0;
    std::uint64_t kib = 0;
    for (const int pid : procfs::process_tree(program_.pid))
      kib += procfs::number_of(procfs::read(pid, "status").value_or(""), "VmRSS");
    return static_cast<std::int64_t>(kib << 10);
  }

  void start(const SamplingRequest& request) override {
    if (ended()) throw Error(fmt::format("{} (pid {}) has exited", program_.title, program_.pid));
    const native::CapturePlan plan =
        native::plan_capture({.scope = {.pid = program_.pid,
                                        .is_held = program_.is_held && program_.is_held(),
                                        .heap_ring = program_.heap_ring},
                              .options = options_,
                              .interval = request.asked_interval,
                              .is_wall = request.asks_for(kWallMetric),
                              .wants_growth = request.asks_for(kResidentGrowthMetric)},
                             native::host_capabilities());
    capture_.emplace(plan, options_.symbols.files);
    live_.emplace(options_.symbols, plan);
  }

  void poll(ProfileBuilder& batch) override { interpret(capture_->take(), batch, false); }
  void flush(ProfileBuilder& batch) override { interpret(capture_->take(), batch, true); }

  void stop(ProfileBuilder& batch) override {
    const native::Capture::Records last = capture_->take();
    capture_.reset();
    interpret(last, batch, true);
    live_.reset();
  }

 private:
  void interpret(const native::Capture::Records& taken, ProfileBuilder& batch, bool is_final) {
    if (options_.memory && !program_.heap_ring && options_.sampler != SamplerKind::perf)
      batch.warn(kNoPageFaults());
    // Naming the samples takes a while, in which a process may exit and take its files along.
    for (const native::HeldRecord& held : taken.records) {
      if (std::holds_alternative<native::MapRecord>(held.record.body))
        live_->binaries.binary_for(held.record);
    }
    for (const native::HeldRecord& held : taken.records) live_->resolver.add(held.record);
    live_->hand_over(taken.until, is_final, batch, options_.source_files.get());
  }

  NativeProgram program_;
  NativeOptions options_;
  Descriptor pidfd_;
  std::uint64_t start_time_ = 0;
  /// These exist only while the source samples.
  std::optional<native::Capture> capture_;
  std::optional<native::LiveResolver> live_;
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
  return std::make_unique<NativeSource>(std::move(program), std::move(options));
}

}  // namespace stackwire
