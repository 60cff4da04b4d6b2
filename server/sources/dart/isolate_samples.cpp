#include "server/sources/dart/isolate_samples.h"

#include <algorithm>
#include <utility>

#include "profile/formats/dart/dart.h"

namespace stackwire::remote {
namespace {
/// An isolate whose last sample is this recent was running when it was asked.
constexpr Duration kStillRunning = std::chrono::milliseconds(100);
}  // namespace

void IsolateSamples::add(const Bytes& reply, Timestamp asked,
                         const std::vector<std::string>& user_tags, PendingSamples& pending) {
  // The piece is not finished here: the length of each sample is decided over the whole recording.
  Batch piece = read_reply(read_dart, reply, identity_).take_batch();
  const bool watched = std::exchange(was_running_, false);
  if (piece.sample_rows() == 0) return;
  Samples& samples = piece.threads.front().streams.front();
  samples.sort_by_time();
  const Duration shift = pending.clock().estimate();
  // The VM does not say when its ring has wrapped, but the oldest samples go first.
  if (watched && samples.front().time > last_) {
    pending.lose(loss::kRingWrapped, "the VM overwrote samples of " + identity_.thread_name,
                 {last_ + shift, samples.front().time + shift});
  }

  Samples fresh;
  for (const Sample sample : samples) {
    if (sample.time <= last_) continue;
    const bool kept =
        user_tags.empty() ||
        std::ranges::count(user_tags, piece.label_value(sample.labels, kUserTagKey)) > 0;
    if (kept) fresh.push_back(sample);
    // An idle sample ends the last kept one, which would otherwise last until the next kept one.
    if (!kept && last_was_kept_) fresh.push_back({.time = sample.time, .count = 0});
    last_was_kept_ = kept;
  }
  last_ = std::max(last_, samples.back().time);
  was_running_ = last_ + shift > asked - kStillRunning;
  samples = std::move(fresh);
  pending.add(piece);
}

}  // namespace stackwire::remote
