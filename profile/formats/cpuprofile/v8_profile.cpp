#include "profile/formats/cpuprofile/v8_profile.h"

#include <algorithm>
#include <array>
#include <future>

#include "profile/formats/cpuprofile/v8_nodes.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/input/plain_integers.h"
#include "profile/formats/to_samples/end_to_end.h"

namespace stackwire {
namespace {

/// Assigns a node's lines to its samples, in proportion to each line's ticks.
class LineAssigner {
 public:
  void count_sample() { ++samples_; }

  std::uint32_t next(const V8Ticks& ticks) {
    if (assigned_ == 0) {
      for (const V8Ticks::Line& line : ticks.lines) total_ += line.ticks;
    }
    const double step = std::max(total_ / samples_, 1.0);
    const double tick = (assigned_++ + 0.5) * step;
    for (; line_ < ticks.lines.size() && passed_ + ticks.lines[line_].ticks <= tick; ++line_) {
      passed_ += ticks.lines[line_].ticks;
    }
    return line_ < ticks.lines.size() ? ticks.lines[line_].number : 0;
  }

 private:
  double samples_ = 0, assigned_ = 0, total_ = 0, passed_ = 0;
  std::size_t line_ = 0;
};

constexpr std::int64_t kNanosecondsInAMicrosecond = 1000;

/// Returns the items of the array at `text`, each multiplied by `unit`, or `nullopt` unless all are
/// plain integers. Room is reserved for `expected` items.
std::optional<NumberList> read_plain_list(const char* text, std::int64_t unit,
                                          std::size_t expected) {
  NumberList list;
  list.expect(expected);
  const auto add = [&](std::int64_t number) { list.push_back(number * unit); };
  if (!json::for_each_plain_integer(text, add)) return std::nullopt;
  return list;
}

}  // namespace

void V8Profile::read(const SampleLists& lists) {
  // An item takes at least two bytes of text, and usually fewer bytes in its list than in the text.
  const std::size_t most_items = std::min(lists.samples.size(), lists.deltas.size()) / 2;
  budget::expect_bytes(lists.samples.size() + lists.deltas.size());
  constexpr std::size_t kItemsWorthAThread = 100'000;
  const auto launch = most_items >= kItemsWorthAThread ? std::launch::async : std::launch::deferred;
  const auto read_whole = [most_items](std::string_view array, std::int64_t unit) {
    const bool has_one_end = array.find(']') + 1 == array.size();
    return has_one_end ? read_plain_list(array.data(), unit, most_items) : std::nullopt;
  };
  auto samples = std::async(launch, read_whole, lists.samples, 1);
  auto deltas = std::async(launch, read_whole, lists.deltas, kNanosecondsInAMicrosecond);
  {
    std::string rest;
    rest.reserve(lists.before.size() + 1 + Bytes::kPadding);
    rest.append(lists.before).push_back('}');
    json::Document(Bytes::from(std::move(rest))).read([&](json::Value root) { read(root); });
  }
  std::optional<NumberList> plain_samples = samples.get();
  std::optional<NumberList> plain_deltas = deltas.get();
  if (plain_samples && plain_deltas) {
    samples_ = std::move(*plain_samples);
    deltas_ = std::move(*plain_deltas);
    return;
  }
  json::read(input_, [&](json::Value root) {
    json::for_each_field(root,
                         [&](std::string_view key, json::Value value) { read_list(key, value); });
  });
}

void V8Profile::read(json::Value profile) {
  json::for_each_field(profile, [&](std::string_view key, json::Value value) {
    if (key == "nodes") read_v8_nodes(value, nodes_, builder_, &ticks_);
    if (key == "startTime") start_ = json::microseconds(value);
    if (key == "endTime") end_ = json::microseconds(value);
    read_list(key, value);
    if (key == "stackwireMetric" && json::text(value) == kCpuMetric)
      builder_.set_usual_time(kCpuMetric);
    if (key == "head") {
      is_tree_ = true;
      read_v8_tree(value, nodes_, ticks_, builder_);
    } else if (key == "lines") {
      json::for_each_item(
          value, [&](json::Value line) { lines_.push_back(std::max(json::int32_or(line, 0), 0)); });
    }
  });
  if (!is_tree_) return;
  // The old tree format has `startTime` and `endTime` in seconds.
  for (std::optional<Duration>* time : {&start_, &end_}) {
    if (*time) *time = scaled(static_cast<double>((*time)->count()), std::chrono::milliseconds(1));
  }
}

void V8Profile::read_list(std::string_view key, json::Value array) {
  const bool is_time = key == "timeDeltas" || key == "timestamps";
  if (!is_time && key != "samples") return;
  // The lists are equally long.
  std::optional<NumberList> plain =
      read_plain_list(json::position(array), is_time ? kNanosecondsInAMicrosecond : 1,
                      std::max(samples_.size(), deltas_.size()));
  NumberList& list = key == "samples" ? samples_ : key == "timeDeltas" ? deltas_ : timestamps_;
  list = plain ? std::move(*plain) : NumberList();
  if (plain) return;
  json::for_each_item(array, [&](json::Value item) {
    input_.reached(json::position(item));
    if (is_time) {
      const std::optional<Duration> time = json::microseconds(item);
      list.push_back(time ? std::optional(time->count()) : std::nullopt);
    } else {
      list.push_back(json::integer(item));
    }
  });
}

[[gnu::noinline]] std::optional<StackId> V8Profile::stack_at(std::int64_t node,
                                                             std::uint32_t line) {
  const std::optional<StackId> stack = nodes_.stack_of(node, builder_);
  return stack ? std::optional(builder_.at_line(*stack, line)) : std::nullopt;
}

/// A cpuprofile has a count for each line but no times, so the lines are spread over the node's
/// samples.
void V8Profile::spread_line_ticks() {
  const auto has_lines = [](const auto& entry) { return !entry.second.lines.empty(); };
  if (std::ranges::none_of(ticks_, has_lines)) return;
  boost::unordered_flat_map<std::int64_t, LineAssigner> assigners;
  for (std::size_t i = 0; i < samples_.size(); ++i) assigners[node_at(i)].count_sample();
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    const std::int64_t node = node_at(i);
    const auto ticks = ticks_.find(node);
    lines_.push_back(ticks == ticks_.end() ? 0 : assigners[node].next(ticks->second));
  }
}

[[gnu::flatten]] void V8Profile::add_timed(ThreadIndex thread) {
  const bool absolute = deltas_.empty();
  const NumberList& times = absolute ? timestamps_ : deltas_;
  // The tree form's start and end may be whole seconds. Its last timestamp is the end.
  if (!absolute && start_ && end_) builder_.cover({Timestamp(*start_), Timestamp(*end_)});
  if (absolute && times.size() > samples_.size() && times[0]) {
    if (const auto last = times[times.size() - 1]) {
      builder_.cover({Timestamp(Duration(*times[0])), Timestamp(Duration(*last))});
    }
  }
  const std::size_t count = std::min(samples_.size(), times.size());
  builder_.lose(loss::kBadRecord,
                (absolute ? samples_.size() : std::max(samples_.size(), times.size())) - count);
  builder_.expect_samples(thread, count);
  constexpr std::size_t kBatchSize = 512;
  std::array<Timestamp, kBatchSize> batch_times;
  std::array<StackId, kBatchSize> batch_stacks{};
  std::size_t batched = 0;
  const auto flush = [&] {
    builder_.add_samples(thread, {batch_times.data(), batched}, {batch_stacks.data(), batched});
    batched = 0;
  };
  Duration time = start_.value_or(Duration{});
  for (std::size_t i = 0; i < count; ++i) {
    const std::optional<std::int64_t> step = times[i];
    if (!step) {
      builder_.lose(loss::kBadTime);
      continue;
    }
    // Deltas can be negative. They are summed as they are, and the samples sorted later.
    time = absolute ? Duration(*step) : std::clamp(time + Duration(*step), -kMaxTime, kMaxTime);
    StackId stack = nodes_.known_stack_of(node_at(i));
    if (stack == StackId::idle || !lines_.empty()) [[unlikely]] {
      const std::optional<StackId> found = stack_at(node_at(i), line_at(i));
      if (!found) {
        flush();
        add_or_lose(builder_, thread, {Timestamp(time)}, std::nullopt);
        continue;
      }
      stack = *found;
    }
    batch_times[batched] = Timestamp(time);
    batch_stacks[batched] = stack;
    if (++batched == kBatchSize) flush();
  }
  flush();
}

/// V8 can be asked to keep no samples, and early versions kept no times.
void V8Profile::add_untimed(ThreadIndex thread) {
  std::vector<std::pair<std::int64_t, std::uint64_t>> counts;
  counts.reserve(samples_.size());
  for (std::size_t i = 0; i < samples_.size(); ++i) counts.emplace_back(node_at(i), 1);
  if (samples_.empty()) {
    for (const auto& [node, ticks] : ticks_) counts.emplace_back(node, ticks.hits);
    std::ranges::sort(counts);
  }
  double total = 0;
  for (const auto& [node, count] : counts) total += static_cast<double>(count);
  if (total == 0) return;

  EndToEnd layout(builder_);
  const Duration whole = start_ && end_ ? *end_ - *start_ : Duration{};
  const Duration each = whole > Duration{} ? scaled(1 / total, whole).value_or(Duration{})
                                           : layout.length_of_each("samples", total);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const auto [node, count] = counts[i];
    layout.add(thread, {.count = count}, scaled(static_cast<double>(count), each),
               stack_at(node, samples_.empty() ? 0 : line_at(i)));
  }
}

void V8Profile::add_to(ThreadIndex thread) {
  if (lines_.empty()) spread_line_ticks();
  if (is_timed()) {
    add_timed(thread);
  } else {
    add_untimed(thread);
  }
}

}  // namespace stackwire
