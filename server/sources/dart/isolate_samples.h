#pragma once

#include "server/sources/remote/pending_samples.h"

namespace stackwire::remote {

/// Extracts one isolate's samples from successive `getCpuSamples` replies, without duplicates.
class IsolateSamples {
 public:
  /// `since` is on the VM's clock.
  IsolateSamples(ThreadIdentity identity, Timestamp since)
      : identity_(std::move(identity)), last_(since) {}

  /// Where the next request starts: at the last sample that was seen. If the reply lacks that
  /// sample, the VM's ring buffer has overwritten it, and maybe later ones.
  [[nodiscard]] Timestamp origin() const { return last_; }
  [[nodiscard]] const ThreadIdentity& identity() const { return identity_; }

  /// `asked` is when the request was sent. Throws `Error`.
  void add(const Bytes& reply, Timestamp asked, const std::vector<std::string>& user_tags,
           PendingSamples& pending);

 private:
  ThreadIdentity identity_;
  Timestamp last_;
  /// Whether the isolate was running when it was last asked.
  bool was_running_ = false;
  bool last_was_kept_ = false;
};

}  // namespace stackwire::remote
