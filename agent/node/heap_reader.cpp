#include "agent/node/heap_reader.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>
#include <utility>

namespace stackwire::node_agent {

using namespace managed_heap;

namespace {

/// After the first 100 ms, readings may use at most 1/kTimePerCost of the elapsed time.
constexpr std::int64_t kTimePerCost = 30;
constexpr std::int64_t kCreditNs = 100'000'000 * kTimePerCost;

std::int64_t thread_cpu_nanoseconds() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return used.tv_sec * 1'000'000'000 + used.tv_nsec;
}

/// Keeps the copy of V8's tree out of the samples of the preloaded library.
bool ignore_native_allocations(bool ignores) {
  static const auto set =
      reinterpret_cast<bool (*)(bool)>(dlsym(RTLD_DEFAULT, "stackwire_ignore_allocations"));
  return set != nullptr && set(ignores);
}

}  // namespace

HeapReader::HeapReader(ApiEnvironment environment, std::uint32_t version, Channel& channel)
    : environment_(environment),
      version_(version),
      channel_(channel),
      tid_(syscall(SYS_gettid)),
      last_reading_(monotonic_nanoseconds()) {}

bool HeapReader::before_collection(bool must_read) {
  const bool is_due = must_read || budget_used_until_ - monotonic_nanoseconds() < kCreditNs;
  if (is_due && !read()) return false;
  last_collection_ = monotonic_nanoseconds();
  return true;
}

bool HeapReader::read() {
  const std::int64_t now = monotonic_nanoseconds();
  const std::int64_t cpu_before = thread_cpu_nanoseconds();
  const bool was_ignoring = ignore_native_allocations(true);
  void* scope = nullptr;
  api().open_scope(environment_, &scope);
  std::unique_ptr<AllocationProfile> profile(
      api().get_profile(api().heap_profiler(api().current_isolate())));
  const bool is_running = profile != nullptr;
  if (is_running) {
    const Samples present = list_samples(*profile);
    if (last_collection_ != 0) report_collection(present);
    note_new_samples(present, profile->root(), now);
    channel_.flush();
  }
  profile.reset();
  api().close_scope(environment_, scope);
  ignore_native_allocations(was_ignoring);
  last_reading_ = now;
  budget_used_until_ =
      std::max(budget_used_until_, now) + (thread_cpu_nanoseconds() - cpu_before) * kTimePerCost;
  return is_running;
}

HeapReader::Samples HeapReader::list_samples(AllocationProfile& profile) const {
  constexpr std::size_t kShort = sizeof(AllocationProfile::Sample);
  constexpr std::size_t kLong = kShort + 8;
  constexpr std::uint32_t kFirstVersionWithLong = 25;
  const std::span<const char> bytes = profile.samples().items();
  const bool is_long = bytes.size() % kLong == 0 &&
                       (bytes.size() % kShort != 0 || version_ >= kFirstVersionWithLong);
  Samples samples;
  for (std::size_t at = 0; at + kShort <= bytes.size(); at += is_long ? kLong : kShort) {
    const auto* sample = reinterpret_cast<const AllocationProfile::Sample*>(&bytes[at]);
    samples[sample->ordinal] = sample;
  }
  return samples;
}

void HeapReader::report_collection(const Samples& present) {
  const auto has_died = [&](const NewSample& sample) {
    return !present.contains(sample.message.id);
  };
  std::uint64_t dead_left = std::ranges::count_if(new_samples_, has_died);
  for (NewSample& sample : std::exchange(new_samples_, {})) {
    if (has_died(sample)) {
      const std::uint64_t share = missed_ / dead_left--;
      missed_ -= share;
      sample.message.count += share;
    }
    if (channel_.add_allocation(sample.message, sample.frames)) held_.insert(sample.message.id);
  }
  std::erase_if(held_, [&](std::uint64_t id) {
    if (present.contains(id)) return false;
    channel_.add({.kind = MessageKind::release, .id = id, .time = last_collection_});
    return true;
  });
  channel_.add({.kind = MessageKind::collection, .time = std::exchange(last_collection_, 0)});
}

void HeapReader::note_new_samples(const Samples& present, const Node* root, std::int64_t now) {
  auto next = present.upper_bound(last_ordinal_);
  if (next == present.end()) return;
  std::map<std::uint32_t, TreeEntry> tree;
  for (std::vector<const Node*> parents = {root}; !parents.empty();) {
    const Node* parent = parents.back();
    parents.pop_back();
    for (const Node* child : parent->children.items()) {
      tree[child->id] = {child, parent->id};
      parents.push_back(child);
    }
  }
  const std::uint64_t count = present.rbegin()->first - last_ordinal_;
  missed_ += count;
  // V8 gives no times, so the samples are spread evenly over the time since the last reading.
  const std::int64_t step = (now - last_reading_) / static_cast<std::int64_t>(count + 1);
  for (; next != present.end(); ++next, --missed_) {
    const auto& [ordinal, sample] = *next;
    const std::int64_t time =
        last_reading_ + step * static_cast<std::int64_t>(ordinal - last_ordinal_);
    std::vector<std::uint32_t> frames;
    for (auto entry = tree.find(sample->node_id); entry != tree.end() && frames.size() < kMaxDepth;
         entry = tree.find(entry->second.parent))
      frames.push_back(frame_id(*entry->second.node));
    if (frames.size() == kMaxDepth) frames.push_back(kUnknownCallers);
    new_samples_.push_back(
        {{.id = ordinal, .time = time, .size = sample->size, .tid = tid_}, std::move(frames)});
  }
  last_ordinal_ += count;
}

void HeapReader::report_missed() {
  if (missed_ == 0) return;
  // No sample has the ordinal 0.
  channel_.add_allocation({.time = last_reading_,
                           .size = 1,
                           .tid = tid_,
                           .count = static_cast<std::uint32_t>(std::exchange(missed_, 0))},
                          {});
  channel_.add({.kind = MessageKind::release, .time = last_reading_});
}

std::uint32_t HeapReader::frame_id(const Node& node) {
  // A function without a script, such as a built-in, is identified only by its name.
  std::tuple key(node.script_id, node.start_position, text_of(node.name));
  if (const auto known = frame_ids_.find(key); known != frame_ids_.end()) return known->second;
  const std::uint32_t id =
      channel_.add_frame({.first_line = static_cast<std::uint32_t>(std::max(node.line, 0)),
                          .first_column = static_cast<std::uint32_t>(std::max(node.column, 0))},
                         {}, std::get<std::string>(key), text_of(node.script_name));
  if (id != kUnknownCallers) frame_ids_[std::move(key)] = id;
  return id;
}

std::string HeapReader::text_of(Value value) const {
  std::array<char, 2048> text;
  std::size_t length = 0;
  api().get_text(environment_, value, text.data(), text.size(), &length);
  return {text.data(), length};
}

}  // namespace stackwire::node_agent
