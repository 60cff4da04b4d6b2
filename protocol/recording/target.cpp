#include "protocol/recording/target.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/base/check.h"
#include "profile/base/error.h"

namespace stackwire {

Target live_target(std::unique_ptr<Source> source, std::vector<std::string> metrics) {
  auto sampler = std::make_shared<Sampler>(std::move(source), std::move(metrics));
  return {.info = [sampler] { return sampler->source().info(); }, .live = sampler};
}

Target file_target(std::string name, Profile profile) {
  SourceInfo info{std::move(name), "stackwire://file", profile.format};
  const std::size_t bytes = profile.bytes();
  return {.info = [info = std::move(info)] { return info; },
          .files = {std::make_shared<const Profile>(std::move(profile))},
          .file_bytes = bytes};
}

Targets::Targets(std::vector<Target> targets) {
  list_->targets.reserve(kMaxTargets);
  list_->first = list_->targets.data();
  for (Target& target : targets) add(std::move(target));
}

const Target& Targets::add(Target target) {
  const MutexLock lock(list_->mutex);
  if (size() == kMaxTargets) throw Error(fmt::format("there can be {} targets at most", size()));
  const Target& added = list_->targets.emplace_back(std::move(target));
  STACKWIRE_ASSERT(list_->targets.data() == list_->first);
  ++list_->size;
  if (!added.live) return added;
  if (list_->keep) added.live->keep(list_->keep->first, list_->keep->second);
  for (const std::weak_ptr<Windows>& recording : list_->recordings_of_all) {
    if (const auto windows = recording.lock()) windows->add(added.live);
  }
  return added;
}

void Targets::keep(Duration length, AskedInterval interval) {
  const MutexLock lock(list_->mutex);
  list_->keep = {length, interval};
  for (const Target& target : *this) {
    if (target.live) target.live->keep(length, interval);
  }
}

Duration Targets::kept() const {
  const MutexLock lock(list_->mutex);
  return list_->keep ? list_->keep->first : Duration{};
}

void Targets::open(const Target& target, const std::shared_ptr<Windows>& windows) const {
  if (target.live) windows->add(target.live);
  if (!target.all_sources) return;
  const MutexLock lock(list_->mutex);
  for (const Target& member : *this) {
    if (member.live) windows->add(member.live);
  }
  std::erase_if(list_->recordings_of_all, [](const auto& other) { return other.expired(); });
  list_->recordings_of_all.push_back(windows);
}

void Service::log_diagnostics(const Diagnostics& diagnostics) const {
  for (const Diagnostic& diagnostic : worded(diagnostics, wording))
    log(diagnostic.severity == Severity::note ? LogLevel::info : LogLevel::warning,
        diagnostic.text);
}

const Target* Service::find(std::string_view id) const {
  const Target* last = targets.end();
  const Target* found = std::ranges::find(targets.begin(), last, id, &Target::id);
  return found == last ? nullptr : found;
}

std::vector<Target> with_all_sources(std::vector<Target> targets, bool more_may_come) {
  if (targets.size() == 1 && !more_may_come) return targets;
  Target all{.info = [] { return SourceInfo{"All sources", "stackwire://all", "mixed"}; },
             .all_sources = true};
  for (const Target& target : targets) {
    std::ranges::copy(target.files, std::back_inserter(all.files));
    all.file_bytes += target.file_bytes;
  }
  targets.insert(targets.begin(), std::move(all));
  return targets;
}

}  // namespace stackwire
