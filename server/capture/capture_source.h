#pragma once

#include "server/capture/capture.h"
#include "server/capture/live_resolver.h"
#include "server/capture/native_source.h"

namespace stackwire::native {

/// A source that runs a capture while it samples. A derived class chooses the processes.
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
  Duration poll_every() override { return poll_every_; }

 protected:
  /// Returns the processes to record, each time that sampling starts. It may throw `Error`.
  virtual Scope scope_now() = 0;
  /// Lets a derived class add to each batch before it is handed over.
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
  Duration poll_every_{};
  /// Null unless the source is sampling.
  std::unique_ptr<Run> run_;
};

}  // namespace stackwire::native
