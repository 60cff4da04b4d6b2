#pragma once

#include <optional>

#include "profile/native/splice/deep_stacks.h"
#include "profile/runtimes/runtimes.h"

namespace stackwire::runtimes {

enum class RuntimeState : std::uint8_t { read, not_started, unsupported_version, not_permitted };

inline constexpr DiagnosticKind kRuntimeNotStarted{
    "runtime_not_started",
    "{} runs, but its script runtime has not started. It is shown as machine code until it does.",
    Severity::note};
inline constexpr DiagnosticKind kRuntimeNeverStarted{
    "runtime_never_started",
    "{} is shown as machine code, because its script runtime did not start in {} s. If it starts "
    "later, begin a new recording."};
inline constexpr DiagnosticKind kRuntimeUnsupported{"runtime_unsupported",
                                                    "{} is shown as machine code. {}"};
inline constexpr DiagnosticKind kRuntimeNotPermitted{
    "runtime_not_permitted",
    "{} is shown as machine code, because stackwire may not read the program's memory: {}"};

/// The script runtime of one process. It decides whether the runtime can be read, says why not, and
/// bounds how often that is tried again. It is not thread-safe.
class ProcessRuntime {
 public:
  /// A runtime that has not started is given up after this many checks. They are at least a second
  /// apart in the end, so that takes a quarter of an hour or more.
  static constexpr int kMaxStartChecks = 1000;
  /// A runtime is given up after this many refusals in a row.
  static constexpr int kMaxRefusals = 40;

  /// `refusal` is set if the memory may not be read, and says why.
  ProcessRuntime(FoundRuntime found, std::shared_ptr<const native::ProcessMemory> memory,
                 const std::optional<std::string>& refusal = std::nullopt);

  [[nodiscard]] RuntimeState state() const;
  /// Whether the runtime will never be read.
  [[nodiscard]] bool has_given_up() const { return !found_ && !reader_; }

  /// The next three functions call the `ScriptReader`. They return false or null unless the state
  /// is `read`.
  bool needs_still_thread(Timestamp now);
  std::shared_ptr<native::Splicer> capture(const native::CaughtThread& thread);
  std::unique_ptr<native::TaskReader> open_tasks() {
    return state() == RuntimeState::read ? reader_->open_tasks() : nullptr;
  }

  /// Call this a few times a second. `refusal` is set while the memory may not be read, and says
  /// why.
  void update_permission(const std::optional<std::string>& refusal);
  std::vector<Diagnostic> take_diagnostics();

 private:
  /// `is_executing` tells that a thread has been found in the runtime's own code.
  void check_start(Timestamp now, bool is_executing);
  bool has_started();
  void give_up(RuntimeState state, Diagnostic reason);

  /// The binary is kept only until the reader has been opened.
  std::optional<FoundRuntime> found_;
  std::string file_name_;
  native::AddressRange code_;
  std::shared_ptr<const native::ProcessMemory> memory_;
  std::unique_ptr<native::ScriptReader> reader_;
  std::optional<native::DeepStacks> deep_stacks_;
  /// The state becomes `not_permitted` only once the runtime has been given up.
  RuntimeState state_ = RuntimeState::not_started;
  int refusals_ = 0;
  int start_checks_ = 0;
  Timestamp first_check_;
  Timestamp last_check_;
  bool has_reported_wait_ = false;
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace stackwire::runtimes
