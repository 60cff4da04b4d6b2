#include "profile/model/copy.h"

#include <algorithm>
#include <utility>

namespace stackwire {
namespace {

class Copier {
 public:
  Copier(ProfileBuilder& builder, const ProfileData& profile, const CopyOptions& options)
      : builder_(builder),
        profile_(profile),
        options_(options),
        stacks_(builder, profile, options) {}

  void copy() {
    for (std::size_t i = 0; i < profile_.metrics.size(); ++i) {
      const bool kept = options_.only_metric.value_or(MetricId(i)) == MetricId(i);
      metrics_.push_back(kept ? std::optional(builder_.metric(profile_.metrics[i])) : std::nullopt);
    }

    for (const Process& process : profile_.processes) {
      processes_.push_back(options_.processes_apart ? builder_.add_process(process.pid)
                                                    : builder_.process(process.pid));
      builder_.set_name(processes_.back(), process.name);
      builder_.set_subject(processes_.back(), process.subject);
      builder_.set_cgroup(processes_.back(), process.cgroup);
    }
    for (std::size_t i = 0; i < profile_.threads.size(); ++i) {
      const bool kept = !options_.keep_thread || options_.keep_thread(ThreadIndex(i));
      threads_.push_back(kept ? std::optional(copy_thread(profile_.threads[i])) : std::nullopt);
    }
    // A wait can name any other thread, so the threads come first.
    for (std::size_t i = 0; i < threads_.size(); ++i) {
      if (const std::optional<ThreadIndex> copy = threads_[i])
        copy_waits(profile_.threads[i], *copy);
    }
    for (const Marker& marker : profile_.markers) copy_marker(marker);
    for (const Counter& counter : profile_.counters) copy_counter(counter);
    if (const auto bounds = profile_.bounds ? place(*profile_.bounds) : std::nullopt) {
      builder_.cover(*bounds);
    }
    for (const auto& [cause, count] : profile_.losses) builder_.lose(cause, count);
    for (const Diagnostic& diagnostic : profile_.diagnostics) builder_.warn(diagnostic);
  }

 private:
  /// The part of `range` inside the window, shifted.
  [[nodiscard]] std::optional<TimeRange> place(TimeRange range) const {
    const std::optional<TimeRange> part = options_.window ? clip(range, *options_.window) : range;
    return part ? std::optional(shifted(*part)) : std::nullopt;
  }
  [[nodiscard]] TimeRange shifted(TimeRange range) const {
    return {range.start + options_.shift, range.end + options_.shift};
  }

  ThreadIndex copy_thread(const Thread& thread) {
    const ThreadIndex index =
        builder_.thread(processes_[index_of(thread.process)], thread.tid, thread.pacing);
    builder_.set_name(index, thread.name);
    builder_.set_nominal_period(index, thread.nominal_period);
    for (std::size_t i = 0; i < thread.streams.size(); ++i) {
      const std::optional<MetricId> metric = metrics_[i];
      if (!metric) continue;
      const Pacing pacing = profile_.metrics[i].overlaps() ? Pacing::stated : thread.pacing;
      for (const Sample sample : thread.streams[i]) {
        if (const auto copy = copy_sample(sample, pacing)) {
          builder_.add_sample(index, *metric, *copy);
        }
      }
    }
    if (const auto watched = thread.watched ? place(*thread.watched) : std::nullopt) {
      builder_.watch(index, *watched, thread.stopped_in(*watched));
    }
    if (!options_.only_metric || is_block_metric(profile_[*options_.only_metric].name)) {
      for (const Block& block : thread.blocks) copy_block(block, index);
    }
    return index;
  }

  void copy_block(const Block& original, ThreadIndex index) {
    std::optional<Block> block = options_.window ? clip(original, *options_.window) : original;
    if (!block ||
        (options_.keep && !options_.keep({.stack = block->stack, .labels = block->labels})))
      return;
    block->allocated += options_.shift;
    if (block->released != kStillHeld) block->released += options_.shift;
    block->stack = stacks_.copy_stack(block->stack);
    block->labels = stacks_.copy_labels(block->labels);
    builder_.add_block(index, *block);
  }

  void copy_waits(const Thread& thread, ThreadIndex index) {
    for (const Wait& wait : thread.waits) {
      const std::optional<Wait> part = options_.window ? wait.part_in(*options_.window) : wait;
      if (!part) continue;
      Wait copy{.time = shifted(part->time), .kind = wait.kind, .count = wait.count};
      // A wait that is filtered out keeps its time, or the thread would appear to have run then.
      if (!options_.keep || options_.keep(wait.as_sample())) {
        copy.stack = stacks_.copy_stack(wait.stack);
        copy.labels = stacks_.copy_labels(wait.labels);
        copy.is_estimated = wait.is_estimated;
        copy.unconfirmed = part->unconfirmed;
        if (wait.ended_by) copy.ended_by = threads_[index_of(*wait.ended_by)];
      }
      builder_.add_wait(index, copy);
    }
  }

  std::optional<Sample> copy_sample(const Sample& original, Pacing pacing) {
    std::optional<Sample> sample = original;
    if (const auto& window = options_.window; window && pacing == Pacing::stated) {
      sample = clip(original, *window);
    } else if (window && !window->contains(original.time)) {
      return std::nullopt;  // The sample has no duration yet, so it cannot reach into the window.
    }
    if (!sample || (options_.keep && !options_.keep(original))) return std::nullopt;
    sample->time += options_.shift;
    sample->stack = stacks_.copy_stack(sample->stack);
    sample->labels = stacks_.copy_labels(sample->labels);
    return sample;
  }

  void copy_marker(const Marker& marker) {
    const std::optional<TimeRange> time = place(marker.time);
    const auto thread = marker.thread ? threads_[index_of(*marker.thread)] : std::nullopt;
    if (time && (thread || !marker.thread)) {
      builder_.add_marker({marker.name, marker.track, *time, thread});
    }
  }

  void copy_counter(const Counter& counter) {
    Counter copy{processes_[index_of(counter.process)], counter.name, counter.unit};
    for (const auto& [time, value] : counter.readings) {
      if (const auto placed = place({time, time})) copy.readings.push_back({placed->start, value});
    }
    builder_.add_counter(std::move(copy));
  }

  ProfileBuilder& builder_;
  const ProfileData& profile_;
  const CopyOptions& options_;
  /// These tables map the profile's ids to the builder's.
  std::vector<std::optional<MetricId>> metrics_;

  std::vector<ProcessIndex> processes_;
  std::vector<std::optional<ThreadIndex>> threads_;
  StackCopier stacks_;
};

}  // namespace

void copy_into(ProfileBuilder& builder, const ProfileData& profile, const CopyOptions& options) {
  // All mappings are copied in order, because pprof treats the first as the main binary.
  for (const CodeMapping& mapping : std::span(profile.mappings).subspan(1))
    builder.mapping(mapping);
  Copier(builder, profile, options).copy();
}

ProfileBuilder builder_like(const ProfileData& profile) {
  ProfileBuilder builder(profile.clock);
  builder.set_format(profile.format);
  builder.set_pprof_header(profile.pprof);
  return builder;
}

StackCopier::StackCopier(ProfileBuilder& builder, const ProfileData& profile, CopyOptions options)
    : builder_(builder),
      profile_(profile),
      options_(std::move(options)),
      mappings_(profile.mappings.size(), MappingId::none),
      functions_(profile.functions.size()),
      locations_(profile.locations.size()),
      stacks_(profile.stacks.size(), StackId::idle),
      label_sets_(profile.label_sets.size(), LabelSetId::none) {}

MappingId StackCopier::copy_mapping(MappingId mapping) {
  MappingId& copy = mappings_[index_of(mapping)];
  if (copy == MappingId::none && mapping != MappingId::none)
    copy = builder_.mapping(profile_[mapping]);
  return copy;
}

LabelSetId StackCopier::copy_labels(LabelSetId set) {
  LabelSetId& copy = label_sets_[index_of(set)];
  if (copy != LabelSetId::none || set == LabelSetId::none) return copy;
  LabelSet labels;
  for (const LabelId label : profile_[set]) labels.push_back(builder_.label(profile_[label]));
  return copy = builder_.label_set(std::move(labels));
}

FunctionId StackCopier::copy_function(FunctionId function) {
  std::optional<FunctionId>& copy = functions_[index_of(function)];
  if (!copy) {
    copy = options_.rewrite ? builder_.function(view(options_.rewrite(profile_[function])))
                            : builder_.function(view(profile_[function]));
    if (const auto found = profile_.source_fingerprints.find(profile_[function].url);
        found != profile_.source_fingerprints.end())
      builder_.set_source_fingerprint(found->first, found->second);
  }
  return *copy;
}

LocationId StackCopier::copy_location(LocationId id) {
  std::optional<LocationId>& copy = locations_[index_of(id)];
  if (copy) return *copy;
  Location location = profile_[id];
  if (options_.rewrite_line && location.line != 0) {
    const std::uint32_t line = options_.rewrite_line(profile_[location.function], location);
    if (std::exchange(location.line, line) != line) location.column = 0;
  }
  location.function = copy_function(location.function);
  location.mapping = copy_mapping(location.mapping);
  return copy.emplace(builder_.location(location));
}

StackId StackCopier::push_location(StackId caller, LocationId id) {
  if (!options_.rename) return builder_.stack(caller, copy_location(id));
  const auto [entry, added] = renamed_.try_emplace(id);
  std::vector<LocationId>& locations = entry->second;
  if (added) {
    const Location& old = profile_[id];
    for (const auto& [function, line] : options_.rename(old)) {
      locations.push_back(builder_.location({.function = builder_.function(view(function)),
                                             .line = line,
                                             .mapping = copy_mapping(old.mapping),
                                             .address = old.address,
                                             .inlined = !locations.empty()}));
    }
    if (locations.empty()) locations.push_back(copy_location(id));
  }
  for (const LocationId location : locations) caller = builder_.stack(caller, location);
  return caller;
}

StackId StackCopier::copy_stack(StackId stack) {
  for (StackId step = stack; step != StackId::idle && stacks_[index_of(step)] == StackId::idle;
       step = profile_[step].caller) {
    uncopied_.push_back(step);
  }
  for (; !uncopied_.empty(); uncopied_.pop_back()) {
    const StackNode& node = profile_[uncopied_.back()];
    stacks_[index_of(uncopied_.back())] =
        push_location(stacks_[index_of(node.caller)], node.location);
  }
  return stacks_[index_of(stack)];
}

}  // namespace stackwire
