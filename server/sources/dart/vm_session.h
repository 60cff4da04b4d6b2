#pragma once

#include "server/sources/dart/class_sizes.h"
#include "server/sources/dart/collections.h"
#include "server/sources/dart/isolate_samples.h"
#include "server/sources/dart/vm_settings.h"
#include "server/sources/remote/attachment.h"
#include "server/sources/remote/watchdog.h"

namespace stackwire::remote {

/// A connection to the service of one Dart VM:
/// https://github.com/dart-lang/sdk/blob/main/runtime/vm/service/service.md
class VmSession final : public Attachment {
 public:
  VmSession(const Address& address, std::vector<std::string> user_tags, bool reads_heap,
            PendingSamples& pending);
  /// Restores the VM's settings, if the connection still works.
  ~VmSession() override;

  [[nodiscard]] const std::string& program() const { return program_; }

  void start(Duration interval) override;
  void poll() override;
  void flush() override;
  void stop() override;
  void stand_by() override { rpc_.handle_events(); }

 private:
  struct Isolate {
    IsolateSamples samples;
    std::string group;
    /// How many `getCpuSamples` requests are unanswered.
    int fetches = 0;
  };

  /// The heap that the isolates of a group share. Its blocks are attributed to the first isolate.
  struct Heap {
    ThreadIdentity identity;
    ClassSizes sizes;
  };

  void handle(const Json& event);
  void add_isolate(const Json& reference);
  void lose_last_samples(const Isolate& isolate);
  void fetch(const std::string& id, bool exiting = false);
  /// Reads every heap, or with `only_due`, those whose turn it is.
  void fetch_heaps(bool only_due);
  void fetch_heap(const std::string& isolate, const std::string& group);
  void end_heap_unless_used(const std::string& group);
  [[nodiscard]] std::size_t isolates_in(const std::string& group) const;
  ThreadIndex thread_in(ProfileBuilder& piece, const ThreadIdentity& identity) const;
  void fetch_collections();
  void add_collections(const RpcMessage& reply);
  Timestamp read_clock(Timestamp deadline);
  void release();
  [[nodiscard]] Duration fetch_every() const;

  Address address_;
  Rpc rpc_;
  std::vector<std::string> user_tags_;
  bool reads_heap_;
  PendingSamples& pending_;
  std::string program_ = "Dart";
  std::int64_t pid_ = 0;

  VmSettings settings_;
  /// Set for as long as the VM's settings may be changed.
  std::optional<Watchdog> watchdog_;
  bool sampling_ = false;
  Duration interval_{};
  /// The start of sampling, on the VM's clock.
  Timestamp since_;
  Timestamp fetched_;
  /// The isolates, keyed by id.
  std::map<std::string, Isolate> isolates_;
  /// The heaps, keyed by isolate group id.
  std::map<std::string, Heap> heaps_;
  std::uint64_t isolates_seen_ = 0;
  CollectionFinder collections_;
  int timeline_fetches_ = 0;
};

}  // namespace stackwire::remote
