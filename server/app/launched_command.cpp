#include "server/app/launched_command.h"

#include <fcntl.h>

#include <filesystem>

#include "profile/base/mutex.h"

namespace stackwire::app {
namespace {

/// The open descriptors that an exec would keep.
std::set<int> inheritable_descriptors() {
  std::set<int> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int descriptor = std::stoi(entry.path().filename());
    if (fcntl(descriptor, F_GETFD) == 0) found.insert(descriptor);
  }
  return found;
}

class CommandSource final : public Source {
 public:
  CommandSource(Command& command, std::function<std::unique_ptr<Source>(int)> source_for, Log log)
      : command_(command), source_for_(std::move(source_for)), log_(std::move(log)) {
    follow_command();
  }

  [[nodiscard]] SourceInfo info() const override { return present()->info(); }
  [[nodiscard]] bool ended() const override { return present()->ended(); }
  [[nodiscard]] bool can_restart() const override { return true; }
  [[nodiscard]] bool has_growth_on_request() const override {
    return present()->has_growth_on_request();
  }
  [[nodiscard]] std::int64_t resident_bytes() const override { return present()->resident_bytes(); }

  void start(const SamplingRequest& request) override { present()->start(request); }
  void flush(ProfileBuilder& batch) override { present()->flush(batch); }
  void stop(ProfileBuilder& batch) override { present()->stop(batch); }
  void poll(ProfileBuilder& batch) override { present()->poll(batch); }
  Duration poll_every() override { return present()->poll_every(); }

  void restart() override {
    log_(LogLevel::info, "restarting " + info().title + ", as DevTools asked");
    command_.restart();
    follow_command();
  }
  void release() override {
    if (command_->is_held()) command_->release();
  }

 private:
  void follow_command() {
    const int pid = command_->pid();
    std::shared_ptr<Source> next = source_for_(pid);
    const MutexLock lock(mutex_);
    present_.swap(next);
  }

  [[nodiscard]] std::shared_ptr<Source> present() const {
    const MutexLock lock(mutex_);
    return present_;
  }

  Command& command_;
  std::function<std::unique_ptr<Source>(int)> source_for_;
  Log log_;
  mutable Mutex mutex_;
  std::shared_ptr<Source> present_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace

Command::Command(std::vector<std::string> words, Environment environment)
    : words_(std::move(words)), environment_(std::move(environment)) {
  if (!has_value()) return;
  descriptors_ = inheritable_descriptors();
  getrlimit(RLIMIT_NOFILE, &descriptor_limit_);
  process_ = std::make_unique<ChildProcess>(words_, environment_);
}

// The new process stays paused until the old one has exited and released its ports and files.
void Command::restart() {
  // By now this process has sockets of its own, and has raised its limit on descriptors.
  for (const int descriptor : inheritable_descriptors()) {
    if (descriptor > STDERR_FILENO && !descriptors_.contains(descriptor))
      fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
  auto other = std::make_unique<ChildProcess>(words_, environment_);
  prlimit(other->pid(), RLIMIT_NOFILE, &descriptor_limit_, nullptr);
  MutexLock lock(mutex_);
  process_.swap(other);
  lock.unlock();
  other.reset();
}

std::unique_ptr<Source> command_source(Command& command,
                                       std::function<std::unique_ptr<Source>(int)> source_for,
                                       Log log) {
  return std::make_unique<CommandSource>(command, std::move(source_for), std::move(log));
}

}  // namespace stackwire::app
