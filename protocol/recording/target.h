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
  /// Never blocks.
  std::function<SourceInfo()> info;
  /// Null for a file, and for "All sources".
  std::shared_ptr<Sampler> live;
  /// Profiles that were read from files. Every recording of the target holds them whole.
  std::vector<std::shared_ptr<const Profile>> files;
  /// The memory of all `files`.
  std::size_t file_bytes = 0;
  /// Whether it records every live source of its list, also one that is added meanwhile.
  bool all_sources = false;
  /// If set, the target is a part of a kept recording, which this gives in place of a new one.
  std::function<std::shared_ptr<const Profile>()> excerpt;
  /// Whether that recording is an upload, whose build ids are not trusted to start a download.
  bool is_upload = false;
};

/// `metrics` are those of each `SamplingRequest` to the source.
Target live_target(std::unique_ptr<Source> source, std::vector<std::string> metrics = {});
Target file_target(std::string name, Profile profile);

inline constexpr std::size_t kMaxTargets = 1024;

/// Targets that any thread may read while another adds one. None is ever moved or removed.
class Targets {
 public:
  Targets(std::vector<Target> targets = {});
  Targets(std::initializer_list<Target> targets) : Targets(std::vector(targets)) {}

  /// Throws `Error` beyond `kMaxTargets`.
  const Target& add(Target target);
  /// Every live source, present or added later, samples all the time and keeps this much.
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
    /// Reserved up to `kMaxTargets`, so it never moves: readers use `first` and `size`, unlocked.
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

/// All that a server offers, and how it records.
struct Service {
  /// The browser connection records the first. There is at least one.
  Targets targets;
  /// The time between samples, unless a client asks for another.
  AskedInterval interval;
  /// Whether the live sources sample allocations.
  bool samples_memory = false;
  /// How many samples and waits a recording keeps from each source.
  std::size_t max_rows = kMaxRecordedRows;
  /// A recording that would have DevTools' panel draw more is downsampled for it. 0 is no limit.
  std::size_t max_entries = kPanelEntries;
  /// If set, what each live source recorded passes through it.
  std::function<Profile(Profile)> refine;
  /// If set, reads what a client has uploaded, with the symbols that the operator allows for that.
  std::function<Profile(const std::string& name, Bytes content)> read_upload;
  /// If set, gives the text of a frame's URL, where the operator allows it to be served.
  FindSource find_source;
  /// If set, is given each recording of a CDP client, also one that the client did not stop.
  std::function<void(const SourceInfo&, std::shared_ptr<const Profile>, bool abandoned)>
      on_recorded;
  Log log = [](LogLevel, std::string_view) {};
  /// Words the diagnostics that go to the log, to DevTools' Console and to HTTP clients.
  Wording wording = plain_wording;

  void log_diagnostics(const Diagnostics& diagnostics) const;

  /// Null if there is none.
  [[nodiscard]] const Target* find(std::string_view id) const;
};

/// Puts "All sources" in front of the targets, unless there is just one and no more will come.
std::vector<Target> with_all_sources(std::vector<Target> targets, bool more_may_come = false);

}  // namespace stackwire
