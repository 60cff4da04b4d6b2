#pragma once

#include "profile/model/builder.h"
#include "profile/native/resolve/address_space.h"
#include "profile/native/resolve/binaries.h"
#include "profile/native/resolve/stack_walker.h"
#include "profile/native/splice/splicer.h"
#include "profile/native/symbols/jit_dump.h"
#include "profile/native/symbols/jit_symbols.h"

namespace stackwire::native {

/// The code of one process, for as long as it runs one program.
struct ProcessCode {
  AddressSpace memory;
  JitSymbols jit{kMaxJitNameBytes};
  /// The path is empty unless the process has mapped a jitdump.
  std::string jit_dump_path;
  std::shared_ptr<JitDump> jit_dump;
  std::optional<Timestamp> jit_read_at;
  /// The batch of samples in which the map was last read.
  std::uint64_t jit_batch = 0;
  boost::unordered_flat_map<ProcessAddress, AddressNames> jit_names;
};

/// Turns the machine frames of a sample into a stack, in three stages: it splices script frames in
/// among them, names the addresses, and interns the result in the builder.
class StackResolver {
 public:
  StackResolver(Binaries& binaries, ProfileBuilder& builder)
      : binaries_(binaries), builder_(builder) {}

  /// Returns a sample with the record's time and its stack.
  Sample resolve(const Record& record, const WalkedStack& walked, ProcessCode& code);
  /// The stack of a suspended task of the record's process.
  StackId resolve(const Record& record, const SuspendedTask& task, ProcessCode& code);
  /// What a script runtime calls the thread of the sample that was resolved last, or empty.
  [[nodiscard]] const std::string& thread_name() const { return spliced_.thread_name; }

  /// Where the kernel modules lie whose symbols come with the recording, as hiperf's do.
  AddressSpace& kernel_memory() { return kernel_memory_; }
  /// Call this when the builder has been emptied, because the ids that it gave are no longer valid.
  void forget_builder() {
    functions_in_builder_.clear();
    mappings_in_builder_.clear();
    addresses_in_builder_.clear();
    locations_.clear();
    jit_functions_ = {};
    ++batch_;
    for (LastStack& last : last_stacks_) last.splicer.reset();
    forget_stacks();
  }

  /// Call this when the name of an address may have changed.
  void forget_stacks() { ++generation_; }

 private:
  /// A thread's previous stack. Its outer frames seldom change, and need not be named again.
  struct LastStack {
    std::uint64_t generation = 0;
    std::int32_t pid = 0;
    bool truncated = false;
    /// It keeps the script functions in `frames` alive, so that no other can get their addresses.
    std::shared_ptr<Splicer> splicer;
    /// A frame, and the stack down to it.
    struct Frame {
      SplicedFrame frame;
      StackId stack{};
    };
    /// Outermost first.
    std::vector<Frame> frames;
  };

  /// Fills `spliced_`.
  void splice_script_frames(const SampleRecord& taken, const WalkedStack& walked,
                            ProcessCode& code);
  /// Returns the thread's previous stack, or an empty one if its names may have changed.
  LastStack& last_stack_of(const Record& record, bool truncated, const ProcessCode& code);
  /// Names the frames, which are innermost first, and puts them into `last`.
  template <class Frame>
  StackId name_frames(const Record& record, const std::vector<Frame>& frames, ProcessCode& code,
                      LastStack& last);
  const AddressNames& kernel_names(ProcessAddress address);
  const AddressNames& user_names(const Record& record, ProcessCode& code, ProcessAddress address);
  void update_jit_names(const Record& record, ProcessCode& code, ProcessAddress address);
  void forget_jit_names(ProcessCode& code);
  const AddressNames& jit_names(const Record& record, ProcessCode& code, ProcessAddress address);
  FunctionId function_in_builder(const Function* function);
  void add_locations(const AddressNames& names);
  StackId push(StackId stack, const AddressNames& names);

  Binaries& binaries_;
  ProfileBuilder& builder_;
  AddressSpace kernel_memory_;
  /// The names of compiled code in this batch, which every `ProcessCode::jit_names` points into.
  FunctionPool jit_functions_;
  /// The process of the sample that is being resolved.
  std::int32_t pid_ = 0;
  std::uint64_t generation_ = 1;
  std::uint64_t batch_ = 0;
  /// The index is the low bits of the thread id.
  std::array<LastStack, 256> last_stacks_;
  boost::unordered_flat_map<const Function*, FunctionId> functions_in_builder_;
  boost::unordered_flat_map<const CodeMapping*, MappingId> mappings_in_builder_;
  /// Where the frames of an address start in `locations_`.
  boost::unordered_flat_map<const AddressNames*, std::uint32_t> addresses_in_builder_;
  std::vector<LocationId> locations_;
  SplicedStack spliced_;
};

}  // namespace stackwire::native
