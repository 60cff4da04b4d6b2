#include "profile/runtimes/process_runtime.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "profile/base/check.h"
#include "profile/base/error.h"
#include "profile/base/text.h"

namespace stackwire::runtimes {
namespace {

/// One refusal may only be the exec of a set-user-id program, whose record is still to come.
constexpr int kRefusalsToReport = 2;

bool executes_in(const native::SampleRecord& sample, native::AddressRange code) {
  if (sample.user_arch == native::Arch::unknown) return false;
  const std::uint64_t address =
      native::Registers::from_perf(sample.user_arch, sample.register_mask, sample.registers)
          .get(native::traits_of(sample.user_arch).program_counter)
          .value_or(0);
  return code.start <= address && address < code.end;
}

}  // namespace

ProcessRuntime::ProcessRuntime(FoundRuntime found,
                               std::shared_ptr<const native::ProcessMemory> memory,
                               const std::optional<std::string>& refusal)
    : found_(std::move(found)),
      file_name_(file_name(found_->binary.path)),
      code_(found_->binary.code),
      memory_(std::move(memory)) {
  if (found_->runtime->uses_thread_stacks) deep_stacks_.emplace(memory_);
  if (!refusal) return;
  refusals_ = kRefusalsToReport;
  diagnostics_.push_back(kRuntimeNotPermitted(file_name_, *refusal));
}

RuntimeState ProcessRuntime::state() const {
  return refusals_ >= kRefusalsToReport ? RuntimeState::not_permitted : state_;
}

void ProcessRuntime::give_up(RuntimeState state, Diagnostic reason) {
  STACKWIRE_ASSERT(state != RuntimeState::read);
  diagnostics_ = take_diagnostics();
  if (std::ranges::count(diagnostics_, reason) == 0) diagnostics_.push_back(std::move(reason));
  state_ = state;
  found_.reset();
  reader_.reset();
}

bool ProcessRuntime::has_started() {
  if (!reader_) {
    // Without its memory, as in a process that is exiting, a runtime would pass for an unknown one.
    const std::uint64_t known = found_->binary.address_of(found_->runtime->exported_name);
    if (!memory_->value<char>(known != 0 ? known : code_.start)) return false;
    reader_ = found_->runtime->open(found_->binary, memory_);
    STACKWIRE_ASSERT(reader_ != nullptr);
    found_.reset();
  }
  return reader_->has_started();
}

void ProcessRuntime::check_start(Timestamp now, bool is_executing) {
  using std::chrono::seconds;
  if (state() != RuntimeState::not_started || has_given_up()) return;
  if (start_checks_ == 0) first_check_ = now;
  // The pauses grow with the wait. They stay short only while the runtime's code runs, since many
  // programs link a runtime and never start it.
  const Duration waited = now - first_check_;
  const Duration pause = std::clamp<Duration>(waited / 8, std::chrono::milliseconds(1),
                                              is_executing ? seconds(1) : seconds(60));
  if (start_checks_ > 0 && now - last_check_ < pause) return;
  last_check_ = now;
  ++start_checks_;
  try {
    if (has_started()) {
      state_ = RuntimeState::read;
    } else if (start_checks_ == kMaxStartChecks) {
      give_up(RuntimeState::not_started, kRuntimeNeverStarted(file_name_, waited / seconds(1)));
    } else if (is_executing && waited > seconds(2) && !std::exchange(has_reported_wait_, true)) {
      diagnostics_.push_back(kRuntimeNotStarted(file_name_));
    }
  } catch (const Error& reason) {
    give_up(RuntimeState::unsupported_version, kRuntimeUnsupported(file_name_, reason.what()));
  }
}

bool ProcessRuntime::needs_still_thread(Timestamp now) {
  // A runtime whose code runs is checked by `capture`, which comes next, and this check must not
  // take that one's turn. So this function checks only the first time, and when a check is overdue.
  if (start_checks_ == 0 || now - last_check_ > (now - first_check_) / 4) check_start(now, false);
  return state() == RuntimeState::read && reader_->needs_still_thread();
}

std::shared_ptr<native::Splicer> ProcessRuntime::capture(const native::CaughtThread& thread) {
  if (state_ == RuntimeState::not_started)
    check_start(thread.time, executes_in(thread.sample, code_));
  if (state() != RuntimeState::read) return nullptr;
  try {
    return deep_stacks_ ? deep_stacks_->capture(*reader_, thread) : reader_->capture(thread);
  } catch (const Error& reason) {
    give_up(RuntimeState::unsupported_version, kRuntimeUnsupported(file_name_, reason.what()));
    return nullptr;
  }
}

void ProcessRuntime::update_permission(const std::optional<std::string>& refusal) {
  if (has_given_up()) return;
  refusals_ = refusal ? refusals_ + 1 : 0;
  if (refusals_ == kRefusalsToReport)
    diagnostics_.push_back(kRuntimeNotPermitted(file_name_, *refusal));
  if (refusals_ == kMaxRefusals)
    give_up(RuntimeState::not_permitted, kRuntimeNotPermitted(file_name_, *refusal));
}

std::vector<Diagnostic> ProcessRuntime::take_diagnostics() {
  if (reader_) std::ranges::move(reader_->take_diagnostics(), std::back_inserter(diagnostics_));
  return std::exchange(diagnostics_, {});
}

}  // namespace stackwire::runtimes
