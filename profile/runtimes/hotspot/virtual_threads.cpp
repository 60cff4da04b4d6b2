#include "profile/runtimes/hotspot/virtual_threads.h"

#include <fmt/core.h>

#include <bit>
#include <set>

#include "profile/runtimes/hotspot/frozen_frames.h"
#include "profile/runtimes/hotspot/java_threads.h"
#include "profile/runtimes/hotspot/java_waits.h"

namespace stackwire::runtimes::hotspot {
namespace {

constexpr std::string_view kVirtualThreadClass = "java/lang/VirtualThread";
/// These two classes hold the containers of threads, and the threads that are in no other
/// container.
constexpr std::string_view kContainersClass = "jdk/internal/vm/ThreadContainers";
constexpr std::string_view kRootContainerClass =
    "jdk/internal/vm/ThreadContainers$RootContainer$TrackingRootContainer";

std::string name_of_thread(JavaHeap& heap, JavaHeap::Object thread) {
  const std::string name = heap.text_at(heap.reference(thread, "name"));
  return name.empty() ? fmt::format("virtual thread {}", heap.long_integer(thread, "tid")) : name;
}

class VirtualThreads final : public native::TaskReader {
 public:
  VirtualThreads(native::Arch arch, std::shared_ptr<const native::ProcessMemory> memory,
                 const VmStructs& vm, JavaMethods::LocateSource locate_source)
      : TaskReader(std::move(memory)), jvm_(arch, vm, *pages(), std::move(locate_source)) {}

  bool has_started() override {
    find_classes();
    return heap_.reference(statics_of(kVirtualThreadClass), "DEFAULT_SCHEDULER") != 0;
  }

  bool list(std::vector<Listed>& tasks) override {
    if (!classes_.contains(kContainersClass) || !classes_.contains(kRootContainerClass))
      find_classes();
    is_complete_ = true;
    add_threads(heap_.reference(statics_of(kRootContainerClass), "VTHREADS"), tasks);
    for (const std::uint64_t weak :
         members_of(heap_.reference(statics_of(kContainersClass), "CONTAINER_REGISTRY"))) {
      const std::uint64_t container =
          heap_.reference(heap_.object_at(weak, "java/lang/ref/Reference"), "referent");
      for (const auto& [type, set] :
           {std::pair("java/util/concurrent/ThreadPerTaskExecutor", "threads"),
            std::pair("jdk/internal/vm/SharedThreadContainer", "virtualThreads")})
        add_threads(heap_.reference(heap_.object_at(container, type), set), tasks);
      const JavaHeap::Object flock = heap_.object_at(
          heap_.reference(
              heap_.object_at(container, "jdk/internal/misc/ThreadFlock$ThreadContainerImpl"),
              "flock"),
          "jdk/internal/misc/ThreadFlock");
      add_threads(heap_.reference(flock, "threads"), tasks);
    }
    return is_complete_;
  }

  std::optional<native::SuspendedTask> read(std::uint64_t address, Timestamp now) override {
    const JavaHeap::Object task = heap_.object_at(address, kVirtualThreadClass);
    if (!task || heap_.reference(task, "carrierThread") != 0) return std::nullopt;
    jvm_.update_epoch(now);
    CodeSnapshot code;
    native::SplicedStack stack;
    const std::optional<FrozenFrames> frozen =
        FrozenFrames::of_continuation(jvm_, heap_.reference(task, "cont"), code);
    if (!frozen || !frozen->append_all(code, stack) || stack.frames.empty()) return std::nullopt;

    const JavaHeap::Object thread = heap_.object_at(address, kThreadClass);
    native::SuspendedTask state{.name = name_of_thread(heap_, thread),
                                .truncated = stack.frames.size() > native::kMaxTaskFrames};
    stack.frames.resize(std::min(stack.frames.size(), native::kMaxTaskFrames));
    bool is_polling = false;
    for (const native::SplicedFrame& frame : stack.frames) {
      state.frames.push_back({{}, kept(*frame.function), frame.line, frame.inlined});
      const std::string& name = frame.function->name;
      is_polling |= name.starts_with("sun.nio.ch.") && name.ends_with(".park");
    }
    find_cause(task, thread, state);
    if (is_polling) state.descriptor = descriptor_in(*frozen, address);
    return state;
  }

 private:
  /// Goes through the classes that the JDK's own loader has loaded since the last call, which it
  /// lists newest first.
  void find_classes() {
    constexpr int kMostClasses = 65'536;
    const JvmLayout& layout = jvm_.layout;
    const JavaHeap::Object thread = object_of(jvm_, find_java_thread(jvm_, [&](std::uint64_t each) {
                                                return static_cast<bool>(object_of(jvm_, each));
                                              }));
    if (!thread) return;
    const std::uint64_t loader = read_field(jvm_.memory, thread.type->address, layout.class_loader);
    std::uint64_t klass = read_field(jvm_.memory, loader, layout.loaded_classes);
    const std::uint64_t known = std::exchange(newest_class_, klass);
    for (int left = kMostClasses; left > 0 && klass != 0 && klass != known;
         --left, klass = read_field(jvm_.memory, klass, layout.next_class)) {
      const std::string name = heap_.name_of(klass);
      for (const std::string_view wanted :
           {kVirtualThreadClass, kContainersClass, kRootContainerClass}) {
        if (name == wanted) classes_[wanted] = klass;
      }
    }
  }

  JavaHeap::Object statics_of(std::string_view name) {
    const auto known = classes_.find(name);
    return known != classes_.end() ? heap_.statics_of(known->second) : JavaHeap::Object{};
  }

  /// Returns the members of a set that `ConcurrentHashMap.newKeySet` has made.
  std::vector<std::uint64_t> members_of(std::uint64_t set) {
    const JavaHeap::Object view =
        heap_.object_at(set, "java/util/concurrent/ConcurrentHashMap$CollectionView");
    const JavaHeap::Object map =
        heap_.object_at(heap_.reference(view, "map"), "java/util/concurrent/ConcurrentHashMap");
    // A map that is growing has moved some of its members to the next table.
    is_complete_ &= set == 0 || (map && heap_.reference(map, "nextTable") == 0);
    std::vector<std::uint64_t> members;
    std::size_t left = native::kMaxTasks;
    for (std::uint64_t next :
         heap_.items_of(heap_.reference(map, "table"), 4 * native::kMaxTasks)) {
      for (; next != 0 && left > 0; --left) {
        const JavaHeap::Object node =
            heap_.object_at(next, "java/util/concurrent/ConcurrentHashMap$Node");
        const std::uint64_t key = heap_.reference(node, "key");
        if (key != 0) members.push_back(key);
        // A bin that has become a tree has no key, and keeps its nodes in a list too.
        next = key != 0
                   ? heap_.reference(node, "next")
                   : heap_.reference(
                         heap_.object_at(next, "java/util/concurrent/ConcurrentHashMap$TreeBin"),
                         "first");
      }
    }
    return members;
  }

  void add_threads(std::uint64_t set, std::vector<Listed>& tasks) {
    if (set == 0) return;
    for (const std::uint64_t address : members_of(set)) {
      const JavaHeap::Object thread = heap_.object_at(address, kThreadClass);
      if (thread && tasks.size() < native::kMaxTasks)
        tasks.push_back({heap_.long_integer(thread, "tid"), address});
    }
  }

  void find_cause(JavaHeap::Object task, JavaHeap::Object thread, native::SuspendedTask& state) {
    // The numbers of the states differ between versions, and not every version has every state.
    const JavaHeap::Object constants = statics_of(kVirtualThreadClass);
    const auto is = [&, number = heap_.integer(task, "state")](std::string_view name) {
      return constants && constants.type->fields.contains(name) &&
             heap_.integer(constants, name) == number;
    };
    if (is("RUNNABLE") || is("UNPARKED") || is("YIELDED") || is("UNBLOCKED")) {
      state.cause = WaitCause::ready;
    } else if (is("BLOCKED") || is("BLOCKING")) {
      state.cause = WaitCause::lock;
      state.object = "monitor";
    } else {
      ParkBlocker blocker = blocker_of(heap_, thread);
      state.cause = blocker.cause;
      state.is_certain = blocker.cause != WaitCause::condition;
      state.object = std::move(blocker.object);
      if (blocker.owner) state.holder = name_of_thread(heap_, blocker.owner);
    }
  }

  /// Returns the descriptor of the socket that the innermost frames refer to, if they refer to just
  /// one.
  int descriptor_in(const FrozenFrames& frozen, std::uint64_t thread) {
    constexpr std::size_t kWordsSearched = 256;
    // Each address that is tried costs a read, so only those near another object are.
    constexpr std::uint64_t kLargestHeap = std::uint64_t{1} << 38;
    constexpr std::uint32_t kLeastCompressed = 1U << 16;
    std::set<int> descriptors;
    const auto try_object = [&](std::uint64_t address) {
      for (const char* type : {"java/net/SocketImpl", "sun/nio/ch/SocketChannelImpl"}) {
        const JavaHeap::Object file = heap_.object_at(
            heap_.reference(heap_.object_at(address, type), "fd"), "java/io/FileDescriptor");
        if (file) descriptors.insert(heap_.integer(file, "fd"));
      }
    };
    for (const std::uint64_t word : frozen.innermost_words(kWordsSearched)) {
      if (word % 8 == 0 && word >= kLeastCompressed &&
          word + kLargestHeap - thread < 2 * kLargestHeap)
        try_object(word);
      const bool is_native_address = word >> 32 > 0x1000 && word >> 48 == 0;
      if (!jvm_.flags.compressed_oops.is_on || is_native_address) continue;
      // Compiled frames keep compressed references, and a collection compresses the others too.
      for (const auto half : std::bit_cast<std::array<std::uint32_t, 2>>(word)) {
        if (half >= kLeastCompressed) try_object(heap_.decompressed(half));
      }
    }
    return descriptors.size() == 1 ? *descriptors.begin() : -1;
  }

  /// Returns a copy that outlasts the snapshot of the code, and is the same for each read of one
  /// method.
  std::shared_ptr<const Function> kept(const Function& function) {
    constexpr std::size_t kMostKept = 50'000;
    if (functions_.size() >= kMostKept) functions_.clear();
    std::shared_ptr<const Function>& copy = functions_[&function];
    if (!copy || *copy != function) copy = std::make_shared<const Function>(function);
    return copy;
  }

  Jvm jvm_;
  JavaHeap& heap_ = jvm_.heap;
  std::map<std::string_view, std::uint64_t> classes_;
  std::uint64_t newest_class_ = 0;
  bool is_complete_ = true;
  boost::unordered_flat_map<const Function*, std::shared_ptr<const Function>> functions_;
};

}  // namespace

std::unique_ptr<native::TaskReader> open_virtual_threads(
    native::Arch arch, std::shared_ptr<const native::ProcessMemory> memory, const VmStructs& vm,
    JavaMethods::LocateSource locate_source) {
  return std::make_unique<VirtualThreads>(arch, std::move(memory), vm, std::move(locate_source));
}

std::string mounted_thread_name(Jvm& jvm, std::uint64_t carrier, std::string_view stack) {
  JavaHeap& heap = jvm.heap;
  const std::uint64_t thread =
      heap.root_at(read_field(jvm.memory, carrier, jvm.layout.mounted_thread));
  // The frame that has entered the thread's continuation refers to it.
  const std::uint64_t continuation =
      heap.reference(heap.object_at(thread, kVirtualThreadClass), "cont");
  const std::string_view bytes(reinterpret_cast<const char*>(&continuation), sizeof continuation);
  if (continuation == 0 || stack.find(bytes) == std::string_view::npos) return "";
  return name_of_thread(heap, heap.object_at(thread, kThreadClass));
}

}  // namespace stackwire::runtimes::hotspot
