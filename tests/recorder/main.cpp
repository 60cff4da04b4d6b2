// Runs a command, and records chosen samples of it as a replay. scripts/replay-fixtures calls it.
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <list>
#include <thread>

#include "profile/base/encoding.h"
#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "server/system/output_file.h"
#include "tests/recorder/recorder.h"
#include "tests/recorder/stopped_thread.h"

namespace stackwire::replay {
namespace {

struct RecorderOptions {
  std::string output;
  std::vector<std::string> wanted;
  std::vector<std::string> environment;
  std::vector<std::string> forbidden;
  std::vector<std::string> command;
  int delay_ms = 0;
  int gap_ms = 10;
  int timeout_s = 30;
  bool is_native = false;
  bool samples_child = false;
  bool samples_blocked = false;
  bool reads_tasks = false;
};

/// The command, in a process group of its own, which ends with this object.
class RecordedCommand {
 public:
  explicit RecordedCommand(RecorderOptions options) {
    const auto pointers_to = [](std::vector<std::string>& words) {
      std::vector<char*> pointers(words.size() + 1);
      std::ranges::transform(words, pointers.begin(),
                             [](std::string& word) { return word.data(); });
      return pointers;
    };
    pid_ = fork();
    if (pid_ < 0) throw Error("cannot start " + options.command[0]);
    if (pid_ > 0) return;
    // The workloads run for ever, and must not outlive a recorder that crashes.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    execve(options.command[0].c_str(), pointers_to(options.command).data(),
           pointers_to(options.environment).data());
    std::perror(options.command[0].c_str());
    _exit(127);
  }
  RecordedCommand(const RecordedCommand&) = delete;
  RecordedCommand& operator=(const RecordedCommand&) = delete;
  ~RecordedCommand() {
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  [[nodiscard]] int pid() const { return pid_; }

 private:
  pid_t pid_ = 0;
};

/// Whether the parts of `pattern` between semicolons occur in `text` in their order. A part "$"
/// requires that the part before it is in the innermost frame.
bool matches(std::string_view text, std::string_view pattern) {
  while (!pattern.empty()) {
    const std::string_view part = take_until(pattern, ';');
    if (part == "$") return std::ranges::count(text, '\n') <= 1;
    const std::size_t at = pattern == "$" ? text.rfind(part) : text.find(part);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + part.size());
  }
  return true;
}

Recording record(const RecorderOptions& options) {
  using std::chrono::milliseconds;
  const RecordedCommand command(options);
  const Timestamp start = monotonic_now();
  std::this_thread::sleep_for(milliseconds(options.delay_ms));
  std::optional<Recorder> recorder;
  int pid = options.samples_child ? 0 : command.pid();
  std::string last_text;
  for (auto wanted = options.wanted.begin(); wanted != options.wanted.end();) {
    if (monotonic_now() - start > std::chrono::seconds(options.timeout_s) ||
        !procfs::is_alive(command.pid()))
      throw Error(fmt::format("no sample matched \"{}\". The last was:\n{}", *wanted, last_text));
    std::this_thread::sleep_for(milliseconds(2));
    if (pid == 0) {
      for (const int child : procfs::children(command.pid())) pid = child;
      continue;
    }
    if (!recorder) recorder.emplace(pid, options.is_native);
    const auto keeps_sample_of = [&](int tid) {
      const std::optional<procfs::Status> status = procfs::status(pid, tid);
      if (!status || (status->state != 'R' && !options.samples_blocked)) return false;
      const StoppedThread thread(tid);
      // A recording has one value for each byte, so no thread may change the tasks meanwhile.
      std::list<StoppedThread> others;
      for (const int other : options.reads_tasks ? procfs::threads(pid) : std::vector<int>()) {
        if (other != tid) others.emplace_back(other);
      }
      std::optional<RecordedSample> sample = thread.sample();
      if (!sample || !recorder->update()) return false;
      sample->has_tasks = options.reads_tasks;
      sample->is_main = tid == pid;
      sample->time_ns = (monotonic_now() - start).count();
      last_text = recorder->preview(*sample);
      if (!matches(last_text, *wanted)) return false;
      recorder->keep(std::move(*sample));
      return true;
    };
    if (!std::ranges::any_of(procfs::threads(pid), keeps_sample_of)) continue;
    ++wanted;
    std::this_thread::sleep_for(milliseconds(options.gap_ms));
  }
  return recorder->finish();
}

OutputGenerator one_piece(std::string bytes) { co_yield std::move(bytes); }

void write_fixture(const RecorderOptions& options) {
  const Recording recording = record(options);
  const std::string bytes = serialize(recording);
  for (const std::string& text : options.forbidden) {
    if (bytes.find(text) != std::string::npos) throw Error("the recording contains " + text);
  }
  OutputFile(options.output + ".replay.gz").write(gzip(one_piece(bytes)));
  OutputFile(options.output + ".txt").write(replay_all(recording));
}

}  // namespace
}  // namespace stackwire::replay

int main(int argc, char** argv) {
  stackwire::replay::RecorderOptions options;
  CLI::App app("Records samples of a program, with everything that is read for them.");
  app.add_option("--output", options.output, "Writes OUTPUT.replay.gz and OUTPUT.txt")->required();
  app.add_option("--want", options.wanted,
                 "Keeps the next sample whose text has these parts, outermost first, as in "
                 "'main;work'. With ';$' at the end, the last part is in the innermost frame")
      ->required()
      ->allow_extra_args(false);
  app.add_option("--env", options.environment, "NAME=VALUE. The command gets no other variables")
      ->allow_extra_args(false);
  app.add_option("--forbid", options.forbidden, "Fails if the recording contains this text")
      ->allow_extra_args(false);
  app.add_option("--delay", options.delay_ms, "Milliseconds before the first sample");
  app.add_option("--gap", options.gap_ms, "Milliseconds after each sample that is kept");
  app.add_option("--timeout", options.timeout_s, "Seconds after which it fails");
  app.add_flag("--native", options.is_native,
               "Keeps the needed parts of the mapped files, for a program with no script frames");
  app.add_flag("--child", options.samples_child, "Samples the command's child process");
  app.add_flag("--blocked", options.samples_blocked, "Samples blocked threads too");
  app.add_flag("--tasks", options.reads_tasks, "Reads the suspended tasks with each sample");
  app.add_option("command", options.command, "The program's path and its arguments")->required();
  CLI11_PARSE(app, argc, argv);
  try {
    stackwire::replay::write_fixture(options);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", options.output, error.what());
    return 1;
  }
}
