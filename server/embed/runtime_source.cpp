#include <fmt/core.h>
#include <unistd.h>

#include "profile/base/error.h"
#include "server/embed/marker_inbox.h"
#include "server/embed/sample_store.h"
#include "server/embed/sources.h"

namespace stackwire::embed {
namespace {

class RuntimeSource final : public Source {
 public:
  RuntimeSource(RuntimeSampler sampler, std::shared_ptr<SampleStore> store)
      : sampler_(std::move(sampler)), store_(std::move(store)) {
    if (store_->is_served.exchange(true)) {
      throw Error(
          fmt::format("cannot serve '{}': another server already uses its sink", store_->name()));
    }
  }
  ~RuntimeSource() override { store_->is_served = false; }

  [[nodiscard]] SourceInfo info() const override {
    return {store_->name(), fmt::format("runtime://{}/", getpid()), "embedded"};
  }
  [[nodiscard]] bool ended() const override { return false; }

  void start(const SamplingRequest& request) override {
    interval_ = request.interval();
    auto markers = std::make_unique<MarkerInbox>();
    sampler_.start(interval_);
    markers_ = std::move(markers);
  }

  void flush(ProfileBuilder& batch) override {
    batch = store_->take();
    markers_->hand_over(batch, Pacing::observed);
    store_->write_names(batch);
    for (std::size_t i = 0; i < batch.draft().threads.size(); ++i) {
      batch.set_nominal_period(ThreadIndex(i), interval_);
    }
  }

  void stop(ProfileBuilder& batch) override {
    std::exception_ptr failure;
    try {
      sampler_.stop();
    } catch (...) {
      failure = std::current_exception();
    }
    flush(batch);
    markers_.reset();
    if (failure) std::rethrow_exception(failure);
  }

  /// Drops what a sampler adds while nothing records.
  void stand_by() override { store_->take(); }

 private:
  RuntimeSampler sampler_;
  std::shared_ptr<SampleStore> store_;
  Duration interval_{};
  std::unique_ptr<MarkerInbox> markers_;
};

}  // namespace

std::unique_ptr<Source> runtime_source(RuntimeSampler sampler, std::shared_ptr<SampleStore> store) {
  return std::make_unique<RuntimeSource>(std::move(sampler), std::move(store));
}

}  // namespace stackwire::embed
