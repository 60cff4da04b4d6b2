#pragma once

#include <atomic>
#include <functional>

#include "profile/base/bytes.h"
#include "profile/base/log.h"
#include "profile/base/mutex.h"
#include "profile/base/text.h"
#include "protocol/recording/source_text.h"
#include "protocol/recording/windows.h"

namespace stackwire {

/// What a client can choose to record: one source, or several on one timeline.
struct Target {
  std::string id = random_id();
  /// Describes the target. It never blocks.
  std::function<SourceInfo()> info;
  /// Null for a file, and for "All sources".
  std::shared_ptr<Sampler> live;
  /// Profiles that were read from files. Every recording of the target holds them whole.
  std::vector<std::shared_ptr<const Profile>> files;
  /// The memory of all `files`.
  std::size_t file_bytes = 0;
  /// Whether the target records every live source, including those added during a recording.
  bool all_sources = false;
  /// If set, the target is a selection of an archived recording, which this returns instead of
  /// recording anew.
  std::function<std::shared_ptr<const Profile>()> excerpt;
  /// Whether that recording is an upload, whose build ids are not trusted to start a download.
  bool is_upload = false;
};

/// `metrics` are those of each `SamplingRequest` to the source.
Target live_target(std::unique_ptr<Source> source, std::vector<std::string> metrics = {});
Target file_target(std::string name, Profile profile);

inline constexpr std::size_t kMaxTargets = 1024;

/// A list of targets that threads may read while another adds to it. Targets are never moved or
/// removed.
class Targets {
 public:
  Targets(std::vector<Target> targets = {});
  Targets(std::initializer_list<Target> targets) : Targets(std::vector(targets)) {}

  /// Throws `Error` beyond `kMaxTargets`.
  const Target& add(Target target);
  /// Makes every live source, including later ones, sample continuously and keep this much history.
  void keep(Duration length, AskedInterval interval);
  /// Zero unless `keep` was called.
  [[nodiscard]] Duration kept() const;
  /// Adds the target's live sources to `windows`.
  void open(const Target& target, const std::shared_ptr<Windows>& windows) const;

  [[nodiscard]] const Target* begin() const { return list_->first; }
  [[nodiscard]] const Target* end() const { return begin() + size(); }
  [[nodiscard]] std::size_t size() const { return list_->size; }
  [[nodiscard]] const Target& front() const { return *begin(); }
  const Target& operator[](std::size_t index) const { return begin()[index]; }

 private:
  struct List {
    Mutex mutex;
    /// Capacity for `kMaxTargets` is reserved, so the elements never move and readers need no lock.
    std::vector<Target> targets;
    const Target* first = nullptr;
    std::atomic<std::size_t> size = 0;
    std::optional<std::pair<Duration, AskedInterval>> keep STACKWIRE_GUARDED_BY(mutex);
    std::vector<std::weak_ptr<Windows>> recordings_of_all STACKWIRE_GUARDED_BY(mutex);
  };

  std::unique_ptr<List> list_ = std::make_unique<List>();
};

/// DevTools' Performance panel needs time and memory for each bar of its flame chart. It opens a
/// trace with this many in about ten seconds.
inline constexpr std::size_t kPanelEntries = 400'000;

/// The targets that a server offers, and its recording settings.
struct Service {
  /// There is at least one target. The browser connection records the first.
  Targets targets;
  /// The time between samples, unless a client asks for another.
  AskedInterval interval;
  /// Whether the live sources sample allocations.
  bool samples_memory = false;
  /// How many samples and waits a recording keeps from each source.
  std::size_t max_rows = kMaxRecordedRows;
  /// A recording that would have DevTools' panel draw more is downsampled for it. 0 is no limit.
  std::size_t max_entries = kPanelEntries;
  /// If set, the profile of each live source is passed through this function.
  std::function<Profile(Profile)> refine;
  /// If set, reads what a client has uploaded, with the symbols that the operator allows for that.
  std::function<Profile(const std::string& name, Bytes content)> read_upload;
  /// If set, gives the text of a frame's URL, where the operator allows it to be served.
  FindSource find_source;
  /// If set, is given each recording of a CDP client, also one that the client did not stop.
  std::function<void(const SourceInfo&, std::shared_ptr<const Profile>, bool abandoned)>
      on_recorded;
  Log log = [](LogLevel, std::string_view) {};
  /// Formats the diagnostics for the log, DevTools' Console and HTTP clients.
  Wording wording = plain_wording;

  void log_diagnostics(const Diagnostics& diagnostics) const;

  /// Returns the target with this id, or null.
  [[nodiscard]] const Target* find(std::string_view id) const;
};

/// Puts "All sources" in front of the targets, unless there is just one and no more will come.
std::vector<Target> with_all_sources(std::vector<Target> targets, bool more_may_come = false);

}  // namespace stackwire
