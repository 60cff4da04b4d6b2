#include <fmt/format.h>
#include <sys/utsname.h>

#include <atomic>

#include "profile/base/text.h"
#include "server/capture/capture_source.h"

namespace stackwire {
namespace {

using native::GroupChoice;

constexpr DiagnosticKind kOwnProcessesOnly{
    "own_processes_only",
    "Only your own processes are recorded. To record the whole machine, run stackwire with sudo."};

/// Lists the first few processes, as in "nginx (pid 70), nginx (pid 71) and 6 more".
std::string list_of_processes(const std::set<int>& pids) {
  constexpr std::size_t kMostListed = 8;
  std::vector<std::string> listed;
  for (const int pid : pids) {
    if (listed.size() == kMostListed) break;
    listed.push_back(fmt::format("{} (pid {})", printable(native::names_of(pid).title()), pid));
  }
  const std::size_t rest = pids.size() - listed.size();
  return fmt::format("{}{}", fmt::join(listed, ", "),
                     rest == 0 ? "" : fmt::format(" and {} more", rest));
}

class GroupSource final : public native::CaptureSource {
 public:
  GroupSource(GroupChoice choice, NativeOptions options, Log log)
      : CaptureSource(std::move(options)),
        is_machine_(choice.kind == GroupChoice::Kind::machine),
        only_own_(is_machine_ && geteuid() != 0 &&
                  (this->options().sampler != SamplerKind::perf ||
                   !native::host_capabilities().may_sample_cpus)),
        group_(std::make_shared<native::ProcessGroup>(std::move(choice), only_own_)),
        log_(std::move(log)),
        info_(describe()) {
    if (only_own_) log_(LogLevel::warning, kOwnProcessesOnly().text);
    follow(group_->scan());
    if (presence_ == Presence::awaited) log_(LogLevel::info, "waiting for " + what_is_awaited());
  }

  [[nodiscard]] SourceInfo info() const override { return info_; }
  [[nodiscard]] bool ended() const override { return false; }
  [[nodiscard]] Presence presence() const override { return presence_; }
  [[nodiscard]] bool has_growth_on_request() const override {
    return !is_machine_ && CaptureSource::has_growth_on_request();
  }
  [[nodiscard]] std::int64_t resident_bytes() const override {
    return is_machine_ ? 0 : resident_bytes_of(group_->members());
  }

  void stand_by() override {
    if (!is_machine_) follow(group_->scan());
  }

 private:
  native::Scope scope_now() override {
    follow(group_->scan());
    return {.group = group_};
  }

  void complete(ProfileBuilder& batch) override {
    if (only_own_) batch.warn(kOwnProcessesOnly());
    follow(group_->members());
  }

  [[nodiscard]] SourceInfo describe() const {
    const auto& [kind, text] = group_->choice();
    const Duration interval = native::usual_interval({.group = group_}, options().sampler);
    if (kind == GroupChoice::Kind::name) return {text, "name://" + text, "native", interval};
    if (kind == GroupChoice::Kind::cgroup) return {text, "cgroup://" + text, "native", interval};
    utsname host{};
    uname(&host);
    return {fmt::format("{} processes on {}", only_own_ ? "Your" : "All", host.nodename),
            fmt::format("machine://{}/", host.nodename), "native", interval};
  }

  [[nodiscard]] std::string what_is_awaited() const {
    const auto& [kind, text] = group_->choice();
    return (kind == GroupChoice::Kind::name ? "a process named " : "a process in the cgroup ") +
           text;
  }

  /// Logs when all of the group's processes have been replaced, but not each worker that comes or
  /// goes.
  void follow(std::set<int> members) {
    if (is_machine_) {
      presence_ = Presence::attached;
      return;
    }
    const auto has_stayed = [this](int pid) { return members_.contains(pid); };
    if (members.empty() && !members_.empty()) {
      presence_ = Presence::gone;
      log_(LogLevel::info, "the last process has ended. Waiting for " + what_is_awaited());
    } else if (!members.empty() && std::ranges::none_of(members, has_stayed)) {
      presence_ = Presence::attached;
      log_(LogLevel::info,
           members.size() == 1
               ? "found " + list_of_processes(members)
               : fmt::format("found {} processes: {}", members.size(), list_of_processes(members)));
    }
    members_ = std::move(members);
  }

  bool is_machine_;
  bool only_own_;
  std::shared_ptr<native::ProcessGroup> group_;
  Log log_;
  SourceInfo info_;
  std::set<int> members_;
  std::atomic<Presence> presence_ = Presence::awaited;
};

}  // namespace

std::unique_ptr<Source> group_source(GroupChoice choice, NativeOptions options, Log log) {
  return std::make_unique<GroupSource>(std::move(choice), std::move(options), std::move(log));
}

}  // namespace stackwire
