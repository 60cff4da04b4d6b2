#include "server/sources/heap_agents/heap_agents.h"

#include "server/sources/heap_agents/agent_hub.h"
#include "server/sources/heap_agents/jvm_attach.h"
#include "server/sources/remote/heap_diagnostics.h"
#include "server/system/procfs.h"
#include "server/system/unix_sockets.h"

namespace stackwire::remote {
namespace {

class SourceWithAgents final : public Source {
 public:
  /// Takes either a `listener` or the `pid` of a running process.
  SourceWithAgents(std::unique_ptr<Source> native, Descriptor listener, std::optional<int> pid,
                   std::shared_ptr<SourceFiles> sources)
      : native_(std::move(native)), pid_(pid), sources_(std::move(sources)) {
    if (listener) hub_.emplace(std::move(listener), sources_);
  }

  [[nodiscard]] SourceInfo info() const override { return native_->info(); }
  [[nodiscard]] bool ended() const override { return native_->ended(); }
  [[nodiscard]] bool can_restart() const override { return native_->can_restart(); }
  [[nodiscard]] std::int64_t resident_bytes() const override { return native_->resident_bytes(); }
  Duration poll_every() override { return native_->poll_every(); }
  void stand_by() override { native_->stand_by(); }
  void restart() override { native_->restart(); }
  void release() override { native_->release(); }

  void start(const SamplingRequest& request) override {
    native_->start(request);
    if (pid_) attach();
    if (hub_) hub_->set_recording(true);
    last_poll_ = monotonic_now();
  }

  void poll(ProfileBuilder& batch) override {
    last_poll_ = monotonic_now() - std::chrono::milliseconds(1);
    native_->poll(batch);
    if (hub_) hub_->hand_over(batch);
  }

  void flush(ProfileBuilder& batch) override {
    native_->flush(batch);
    if (!hub_) return;
    hub_->collect(last_poll_, false);
    hub_->hand_over(batch);
  }

  void stop(ProfileBuilder& batch) override {
    native_->stop(batch);
    if (!hub_) return;
    hub_->collect(last_poll_, true);
    hub_->hand_over(batch);
    hub_->set_recording(false);
    if (pid_) hub_.reset();
  }

 private:
  void attach() {
    hub_.reset();
    for (const int pid :
         procfs::process_trees({procfs::status_number(*pid_, "Tgid").value_or(*pid_)})) {
      if (!is_jvm(pid)) continue;
      if (!hub_) hub_.emplace(Descriptor(), sources_);
      try {
        hub_->add(attach_java_agent(pid, java_agent_library()), pid);
      } catch (const Error& error) {
        hub_->warn(kObjectsNotSampled(fmt::format("the JVM with pid {}", pid), error.what()));
      }
    }
  }

  std::unique_ptr<Source> native_;
  std::optional<int> pid_;
  std::shared_ptr<SourceFiles> sources_;
  std::optional<AgentHub> hub_;
  /// The last time at which the recording is known to have been open. A source learns of the end
  /// only afterwards.
  Timestamp last_poll_;
};

}  // namespace

std::unique_ptr<Source> with_started_agents(std::unique_ptr<Source> native,
                                            std::string_view address,
                                            std::shared_ptr<SourceFiles> sources) {
  return std::make_unique<SourceWithAgents>(std::move(native), listen_at(address), std::nullopt,
                                            std::move(sources));
}

std::unique_ptr<Source> with_attached_agents(std::unique_ptr<Source> native, int pid,
                                             std::shared_ptr<SourceFiles> sources) {
  return std::make_unique<SourceWithAgents>(std::move(native), Descriptor(), pid,
                                            std::move(sources));
}

}  // namespace stackwire::remote
