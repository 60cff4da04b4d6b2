#include <fmt/core.h>
#include <unistd.h>

#include "profile/native/resolve/symbol_store.h"
#include "server/capture/live_resolver.h"
#include "server/capture/perf/perf_events.h"
#include "server/embed/marker_inbox.h"
#include "server/embed/sources.h"
#include "server/embed/tag_names.h"
#include "server/embed/tagged_capture.h"
#include "server/files/host_files.h"

namespace stackwire::embed {
namespace {

/// All that exists only while the source samples.
struct SelfRun {
  SelfRun(const native::CapturePlan& plan, const native::SymbolOptions& symbols)
      : capture(std::in_place, plan), live(symbols, plan) {}

  std::optional<TaggedCapture> capture;
  MarkerInbox markers;
  native::LiveResolver live;
};

class SelfSource final : public Source {
 public:
  SelfSource(SamplerKind sampler, std::shared_ptr<SourceFiles> source_files)
      : sampler_(sampler), source_files_(std::move(source_files)) {}

  [[nodiscard]] SourceInfo info() const override {
    return {program_invocation_short_name, fmt::format("process://{}/", getpid()), "native"};
  }
  [[nodiscard]] bool ended() const override { return false; }

  void start(const SamplingRequest& request) override {
    run_ =
        std::make_unique<SelfRun>(TaggedCapture::plan(sampler_, request.asked_interval), symbols_);
  }

  void flush(ProfileBuilder& batch) override { interpret(*run_, run_->capture->take(), batch); }

  void stop(ProfileBuilder& batch) override {
    const std::unique_ptr<SelfRun> run = std::move(run_);
    const TaggedCapture::TaggedRecords last = run->capture->take();
    run->capture.reset();
    interpret(*run, last, batch);
  }

 private:
  void interpret(SelfRun& run, const TaggedCapture::TaggedRecords& taken, ProfileBuilder& batch) {
    native::LiveResolver& live = run.live;
    TagLabels tags;
    for (const auto& [held, word] : taken.entries) {
      if (!std::holds_alternative<native::SampleRecord>(held.record.body)) {
        live.resolver.add(held.record);
        continue;
      }
      if (!word) live.builder.lose(loss::kTagsUnknown);
      live.resolver.add_sample(held.record,
                               tags.labels_of(point_with(word.value_or(0)), live.builder));
    }
    live.hand_over(taken.until, true, batch, source_files_.get());
    batch.lose(loss::kSamplerBehind, taken.dropped);
    run.markers.hand_over(batch, Pacing::cpu_clock);
    if (taken.failure) std::rethrow_exception(taken.failure);
  }

  SamplerKind sampler_;
  std::shared_ptr<SourceFiles> source_files_;
  native::SymbolOptions symbols_{
      .files = std::make_shared<HostFiles>(HostFiles::Processes::live, std::vector<std::string>()),
      .store = std::make_shared<native::SymbolStore>()};
  std::unique_ptr<SelfRun> run_;
};

}  // namespace

SamplerKind choose_self_sampler(const Log& log) {
  const std::optional<std::string> refusal = native::perf_refusal();
  if (!refusal) return SamplerKind::perf;
  log(LogLevel::info,
      "sampling by timer signal, at most once per kernel tick, because " + *refusal);
  return SamplerKind::signal;
}

std::unique_ptr<Source> self_source(SamplerKind sampler,
                                    std::shared_ptr<SourceFiles> source_files) {
  return std::make_unique<SelfSource>(sampler, std::move(source_files));
}

}  // namespace stackwire::embed
