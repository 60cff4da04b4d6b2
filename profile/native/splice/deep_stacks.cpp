#include "profile/native/splice/deep_stacks.h"

#include <algorithm>
#include <utility>

#include "profile/native/splice/stack_end.h"

namespace stackwire::native {

/// Unwinds the whole stack, and hands that to the runtime's splicer.
class DeepStacks::WholeStackSplicer final : public Splicer {
 public:
  WholeStackSplicer(std::shared_ptr<Splicer> runtime, Arch arch, const Registers& registers,
                    std::string rest, SharedNumber root, SharedNumber bytes_held)
      : runtime_(std::move(runtime)),
        arch_(arch),
        registers_(registers),
        rest_(std::move(rest)),
        root_(std::move(root)),
        bytes_held_(std::move(bytes_held)) {
    *bytes_held_ += rest_.size();
  }
  WholeStackSplicer(const WholeStackSplicer&) = delete;
  WholeStackSplicer& operator=(const WholeStackSplicer&) = delete;
  ~WholeStackSplicer() override { *bytes_held_ -= rest_.size(); }

  const UnwindInfo* unwind_info(ProcessAddress address) override {
    return runtime_->unwind_info(address);
  }
  std::optional<RuntimeWait> wait_at(ProcessAddress futex) override {
    return runtime_->wait_at(futex);
  }

  void splice(const UnwoundStack& cut, SplicedStack& spliced) override {
    const bool is_complete =
        !cut.truncated && !cut.frames.empty() &&
        cut.frames.back().stack_pointer - cut.frames.front().stack_pointer <= cut.copy.size();
    if (is_complete) {
      *root_ = cut.frames.back().stack_pointer;
      runtime_->splice(cut, spliced);
      return;
    }
    const std::string whole = std::string(cut.copy) + rest_;
    std::vector<WalkedFrame> frames;
    spliced.truncated = unwind(arch_, registers_, whole, cut.code, frames) != StackEnd::root;
    runtime_->splice({frames, whole, spliced.truncated, cut.code}, spliced);
  }

 private:
  std::shared_ptr<Splicer> runtime_;
  Arch arch_;
  Registers registers_;
  std::string rest_;
  SharedNumber root_;
  SharedNumber bytes_held_;
};

bool DeepStacks::may_be_cut(Arch arch, std::uint64_t start, std::string_view copy) {
  // A copy that is shorter than others, and ends with a page, has met the end of the mapping.
  constexpr std::uint64_t kPageBytes = 4096;
  longest_copy_ = std::max(longest_copy_, copy.size());
  if (copy.empty() || (copy.size() < longest_copy_ && (start + copy.size()) % kPageBytes == 0))
    return false;
  return !end_of_thread_stack(arch, start, copy);
}

std::string DeepStacks::read_rest(std::uint64_t start, const CaughtThread& caught,
                                  Thread& thread) const {
  const std::string_view copy = caught.sample.stack;
  const std::uint64_t from = start + copy.size();
  // A thread that has run on still has the same callers if it has not returned from the outermost
  // frames of the copy. These hold return addresses, arguments and variables, and must be
  // unchanged.
  constexpr std::size_t kComparedBytes = 1024;
  const std::string_view last = copy.substr(copy.size() - std::min(copy.size(), kComparedBytes));
  const auto has_same_callers = [&] {
    return caught.motion != ThreadMotion::running ||
           memory_->bytes(from - last.size(), last.size()) == last;
  };
  if (!has_same_callers()) return {};

  std::string rest;
  for (std::size_t step = 32 << 10; copy.size() + rest.size() < kMaxStackBytes; step *= 2) {
    const std::size_t known = rest.size();
    rest.resize(known + step);
    const ProcessMemory::Part part{from + known, std::span(rest).subspan(known)};
    rest.resize(known + memory_->read({&part, 1}));
    const std::optional<std::uint64_t> end =
        end_of_thread_stack(caught.sample.user_arch, from, rest);
    if (end) rest.resize(*end - from);
    if (!end && rest.size() == known + step) continue;
    rest.shrink_to_fit();
    return has_same_callers() ? rest : std::string();
  }
  thread.samples_to_skip = 100;
  return {};
}

std::shared_ptr<Splicer> DeepStacks::capture(ScriptReader& reader, const CaughtThread& thread) {
  const SampleRecord& sample = thread.sample;
  const bool is_read = thread.motion != ThreadMotion::running || !reader.needs_still_thread();
  if ((sample.user_arch != Arch::x86_64 && sample.user_arch != Arch::aarch64) || !is_read)
    return reader.capture(thread);
  const Registers registers =
      Registers::from_perf(sample.user_arch, sample.register_mask, sample.registers);
  const std::uint64_t start = registers.get(traits_of(sample.user_arch).stack_pointer).value_or(0);
  if (!may_be_cut(sample.user_arch, start, sample.stack)) return reader.capture(thread);

  constexpr std::size_t kMaxThreads = 65'536;
  if (threads_.size() >= kMaxThreads) threads_.clear();
  Thread& known = threads_[thread.own_tid];
  known.samples_to_skip = std::max(known.samples_to_skip - 1, 0);
  const bool needs_rest = known.samples_to_skip == 0 && *known.root - start > sample.stack.size();
  std::string rest =
      needs_rest && *bytes_held_ < kMaxBytesHeld ? read_rest(start, thread, known) : std::string();
  if (rest.empty()) return reader.capture(thread);

  const std::string whole = std::string(sample.stack) + rest;
  SampleRecord longer = sample;
  longer.stack = whole;
  std::shared_ptr<Splicer> splicer =
      reader.capture({thread.own_tid, thread.motion, longer, thread.time, thread.is_main});
  if (!splicer) return nullptr;
  return std::make_shared<WholeStackSplicer>(std::move(splicer), sample.user_arch, registers,
                                             std::move(rest), known.root, bytes_held_);
}

}  // namespace stackwire::native
