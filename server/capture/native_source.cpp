#include "server/capture/native_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "server/capture/feed/feed.h"
#include "server/capture/live_resolver.h"
#include "server/capture/perf/perf_events.h"
#include "server/capture/process_meter.h"

namespace stackwire {
namespace {

/// The kernel copies no more of a stack.
constexpr std::uint32_t kMaxStackBytes = 65'528;

class NativeSource final : public Source {
 public:
  NativeSource(NativeProgram program, NativeOptions options)
      : program_(std::move(program)), options_(std::move(options)) {
    // The id of any of its threads names a process too.
    const int asked = program_.pid;
    program_.pid = procfs::status_number(asked, "Tgid").value_or(asked);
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
    const std::optional<procfs::Status> status = procfs::status(program_.pid, program_.pid);
    if (!status || status->start_time != start_time_) return true;
    // The other threads may outlive the first.
    return (status->state == 'Z' || status->state == 'X') && !procfs::is_alive(program_.pid);
  }

  void start(const SamplingRequest& request) override {
    if (ended()) throw Error(fmt::format("{} (pid {}) has exited", program_.title, program_.pid));
    const bool wall = request.asks_for(kWallMetric);
    native::FeedOptions wanted{program_.pid, request.interval,
                               std::min(options_.stack_bytes / 8 * 8, kMaxStackBytes),
                               program_.is_held && program_.is_held(), wall};
    if (options_.stack_bytes == 0) {
      wanted.stack_bytes = kMaxStackBytes;
      wanted.stack_bytes_may_shrink = true;
    }
    wanted.switches = options_.waits;
    wanted.waits = options_.waits && !wall;
    wanted.files = options_.symbols.files;
    meter_.emplace(program_.pid, native::ProcessMeter::Wanted{.counters = options_.waits,
                                                              .unsampled_time = !wall});
    wanted.by_frame_pointers =
        options_.unwind == Unwinding::frame_pointers && options_.sampler != SamplerKind::ptrace;
    // Script frames are found through the copy of the stack.
    if (options_.script_frames && !wanted.by_frame_pointers)
      scripts_ = wanted.scripts = std::make_shared<native::ScriptReaders>(options_.symbols.files);
    feed_ = options_.sampler == SamplerKind::ptrace ? native::start_ptrace_feed(wanted)
                                                    : native::start_perf_feed(wanted);
    live_.emplace(options_.symbols, feed_->timing(), wall ? kWallMetric : kCpuMetric);
    if (wanted.by_frame_pointers) live_->resolver.doubt_call_chains();
  }

  void poll(ProfileBuilder& batch) override {
    meter_->read();
    interpret(feed_->take(), batch);
    meter_->complete(batch, false);
  }

  void flush(ProfileBuilder& batch) override {
    meter_->read();
    feed_->catch_up();
    interpret(feed_->take(), batch);
    meter_->complete(batch, true);
  }

  void stop(ProfileBuilder& batch) override {
    meter_->read();
    feed_->catch_up();
    const native::Feed::Records last = std::exchange(feed_, nullptr)->take();
    interpret(last, batch);
    meter_->complete(batch, true);
    live_.reset();
    scripts_.reset();
  }

 private:
  void interpret(const native::Feed::Records& taken, ProfileBuilder& batch) {
    // Naming the samples takes a while, in which a process may exit and take its files along.
    for (const native::HeldRecord& held : taken.records) {
      if (std::holds_alternative<native::MapRecord>(held.record.body))
        live_->binaries.binary_for(held.record);
      meter_->note(held.record);
    }
    for (const native::HeldRecord& held : taken.records) live_->resolver.add(held.record);
    if (scripts_) {
      for (const Diagnostic& diagnostic : scripts_->take_diagnostics())
        live_->builder.warn(diagnostic);
    }
    live_->hand_over(taken.until, batch, options_.source_files.get(), program_.pid);
  }

  NativeProgram program_;
  NativeOptions options_;
  std::uint64_t start_time_ = 0;
  /// These exist only while the source samples.
  std::shared_ptr<native::ScriptReaders> scripts_;
  std::unique_ptr<native::Feed> feed_;
  std::optional<native::LiveResolver> live_;
  std::optional<native::ProcessMeter> meter_;
};

}  // namespace

SamplerKind choose_sampler(SamplerKind asked, bool wall, const Log& log) {
  if (wall && asked == SamplerKind::perf) throw Error("the metric wall needs --sampler ptrace");
  if (asked != SamplerKind::automatic) return asked;
  if (wall) return SamplerKind::ptrace;
  const std::optional<std::string> refusal = native::perf_refusal();
  if (!refusal) return SamplerKind::perf;
  log(LogLevel::info, "sampling with ptrace, which slows the program more, because " + *refusal);
  return SamplerKind::ptrace;
}

std::unique_ptr<Source> native_source(NativeProgram program, NativeOptions options) {
  return std::make_unique<NativeSource>(std::move(program), std::move(options));
}

}  // namespace stackwire
