#include "profile/model/copy.h"

#include <algorithm>

namespace stackwire {
namespace {

class Copier {
 public:
  Copier(ProfileBuilder& builder, const Profile& profile, const CopyOptions& options)
      : builder_(builder),
        profile_(profile),
        options_(options),
        frames_(profile.functions.size()),
        stacks_(profile.stacks.size(), StackId::idle),
        tags_(profile.tags.size(), TagId::none) {}

  void copy() {
    std::vector<ProcessIndex> processes;
    for (const Process& process : profile_.processes) {
      processes.push_back(options_.processes_apart ? builder_.add_process(process.pid)
                                                   : builder_.process(process.pid));
      builder_.set_name(processes.back(), process.name);
    }
    std::vector<ThreadIndex> threads;
    for (const Thread& thread : profile_.threads) {
      threads.push_back(
          builder_.thread(processes[index_of(thread.process)], thread.tid, thread.pacing));
      copy_thread(thread, threads.back());
    }
    for (const Marker& marker : profile_.markers) {
      const std::optional<TimeRange> time = place(marker.time);
      if (!time) continue;
      Marker copy{marker.name, marker.track, *time};
      if (marker.thread) copy.thread = threads[index_of(*marker.thread)];
      builder_.add_marker(std::move(copy));
    }
    if (const auto bounds = profile_.bounds ? place(*profile_.bounds) : std::nullopt) {
      builder_.cover(*bounds);
    }
    for (const auto& [cause, count] : profile_.losses) builder_.lose(cause, count);
    for (const std::string& warning : profile_.warnings) builder_.warn(warning);
  }

 private:
  /// The part of `range` inside the window, shifted.
  [[nodiscard]] std::optional<TimeRange> place(TimeRange range) const {
    if (const auto& window = options_.window) {
      const bool overlaps = range.start < window->end && range.end > window->start;
      if (!overlaps && !window->contains(range.start)) return std::nullopt;
      range = {std::max(range.start, window->start), std::min(range.end, window->end)};
    }
    return TimeRange{range.start + options_.shift, range.end + options_.shift};
  }

  void copy_thread(const Thread& thread, ThreadIndex index) {
    builder_.set_name(index, thread.name);
    builder_.set_nominal_period(index, thread.nominal_period);
    const bool has_length = thread.pacing == Pacing::stated;
    for (Sample sample : thread.samples) {
      const auto time = place({sample.time, has_length ? sample.end() : sample.time});
      if (!time || (options_.keep && !options_.keep(sample))) continue;
      // A sample that reaches into the window brings its time, but is counted where it was taken.
      if (time->start != sample.time + options_.shift) sample.weight = 0;
      sample.time = time->start;
      if (has_length) sample.duration = time->length();
      if (options_.rewrite_line && sample.line != 0 && sample.stack != StackId::idle) {
        sample.line = options_.rewrite_line(profile_[profile_[sample.stack].function], sample.line);
      }
      sample.stack = copy_stack(sample.stack);
      for (TagId* tag : {&sample.vm_tag, &sample.user_tag, &sample.fiber}) *tag = copy_tag(*tag);
      builder_.add_sample(index, sample);
    }
    for (const Wait& wait : thread.waits) {
      if (const auto time = place(wait.time)) builder_.add_wait(index, {*time, wait.kind});
    }
    if (const auto watched = thread.watched ? place(*thread.watched) : std::nullopt) {
      builder_.watch(index, *watched);
    }
  }

  TagId copy_tag(TagId tag) {
    TagId& copy = tags_[index_of(tag)];
    if (copy == TagId::none && tag != TagId::none) copy = builder_.tag(profile_[tag]);
    return copy;
  }

  FunctionId copy_frame(FunctionId function) {
    std::optional<FunctionId>& copy = frames_[index_of(function)];
    if (!copy) {
      copy = options_.rewrite ? builder_.function(view(options_.rewrite(profile_[function])))
                              : builder_.function(view(profile_[function]));
    }
    return *copy;
  }

  StackId copy_stack(StackId stack) {
    for (StackId step = stack; step != StackId::idle && stacks_[index_of(step)] == StackId::idle;
         step = profile_[step].caller) {
      uncopied_.push_back(step);
    }
    for (; !uncopied_.empty(); uncopied_.pop_back()) {
      const StackNode& node = profile_[uncopied_.back()];
      stacks_[index_of(uncopied_.back())] =
          builder_.stack(stacks_[index_of(node.caller)], copy_frame(node.function));
    }
    return stacks_[index_of(stack)];
  }

  ProfileBuilder& builder_;
  const Profile& profile_;
  const CopyOptions& options_;
  std::vector<std::optional<FunctionId>> frames_;
  std::vector<StackId> stacks_;
  std::vector<TagId> tags_;
  std::vector<StackId> uncopied_;
};

}  // namespace

void copy_into(ProfileBuilder& builder, const Profile& profile, const CopyOptions& options) {
  Copier(builder, profile, options).copy();
}

}  // namespace stackwire
