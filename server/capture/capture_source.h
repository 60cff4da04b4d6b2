#pragma once

#include "server/capture/capture.h"
#include "server/capture/live_resolver.h"
#include "server/capture/native_source.h"

namespace stackwire::native {

/// A source that runs a capture while it samples. A derived class says of which processes.
class CaptureSource : public Source {
 public:
  explicit CaptureSource(NativeOptions options) : options_(std::move(options)) {}

  [[nodiscard]] bool has_growth_on_request() const override {
    return !options_.memory && options_.sampler == SamplerKind::perf;
  }
  void start(const SamplingRequest& request) override;
  void poll(ProfileBuilder& batch) override { interpret(false, false, batch); }
  void flush(ProfileBuilder& batch) override { interpret(true, false, batch); }
  void stop(ProfileBuilder& batch) override { interpret(true, true, batch); }

 protected:
  /// Is called at each start. It may throw `Error`.
  virtual Scope scope_now() = 0;
  /// Is called with each batch that is about to be handed over.
  virtual void complete(ProfileBuilder& /*batch*/) {}

  static std::int64_t resident_bytes_of(const std::set<int>& roots);
  [[nodiscard]] const NativeOptions& options() const { return options_; }

 private:
  struct Run {
    Run(const CapturePlan& plan, const SymbolOptions& symbols)
        : capture(std::make_unique<Capture>(plan, symbols.files)), live(symbols, plan) {}

    std::unique_ptr<Capture> capture;
    LiveResolver live;
  };

  void interpret(bool is_final, bool is_last, ProfileBuilder& batch);

  NativeOptions options_;
  bool lacks_page_faults_ = false;
  /// It exists only while the source samples.
  std::unique_ptr<Run> run_;
};

}  // namespace stackwire::native
