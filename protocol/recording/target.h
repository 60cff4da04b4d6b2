#pragma once

#include <functional>

#include "protocol/log.h"
#include "protocol/random_id.h"
#include "protocol/recording/sampler.h"

namespace stackwire {

/// What a client can choose to record: one source, or several on one timeline.
struct Target {
  std::string id = random_id();
  /// Never blocks.
  std::function<SourceInfo()> info;
  std::vector<std::shared_ptr<Sampler>> live;
  /// Every recording holds the whole of each.
  std::vector<std::shared_ptr<const Profile>> files;
};

Target live_target(std::unique_ptr<Source> source);
Target file_target(std::string name, Profile profile);

/// All that a server offers, and how it records.
struct Service {
  /// The browser connection records the first. There is at least one.
  std::vector<Target> targets;
  /// For a client that does not ask for another.
  Duration interval = std::chrono::milliseconds(1);
  /// If set, what each live source recorded passes through it.
  std::function<Profile(Profile)> refine;
  /// If set, gives the text of a frame's URL, where the operator allows it to be served.
  std::function<std::optional<std::string>(const std::string& url)> source_text;
  Log log = [](LogLevel, std::string_view) {};

  /// Null if there is none.
  [[nodiscard]] const Target* find(std::string_view id) const;
};

/// The targets as they are if there is one, and else after one that records them all.
std::vector<Target> with_all_sources(std::vector<Target> targets);

}  // namespace stackwire
