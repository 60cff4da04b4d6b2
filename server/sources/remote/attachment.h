#pragma once

#include "server/sources/remote/client_socket.h"
#include "server/sources/remote/pending_samples.h"

namespace stackwire::remote {

/// The program is ending, and all its samples have been delivered.
struct Exited : Error {
  Exited() : Error("it has exited") {}
};

/// The connection to one run of a program, in its runtime's protocol. It delivers samples into a
/// `PendingSamples`. If a method throws, the attachment is destroyed, and a new one is made once
/// the program answers again.
class Attachment {
 public:
  virtual ~Attachment() = default;

  virtual void start(Duration interval) = 0;
  /// Called many times a second while sampling: handles events, and fetches what is due.
  virtual void poll() = 0;
  /// `flush` and `stop` deliver every sample so far, within `kAnswerTimeout`.
  virtual void flush() = 0;
  virtual void stop() = 0;
  /// Throws if the program has gone.
  virtual void stand_by() = 0;
};

/// An attachment to a profiler that returns samples only when stopped. It is restarted when samples
/// are needed and before its buffer can fill, and each gap gets a marker.
class StopToRead : public Attachment {
 public:
  explicit StopToRead(PendingSamples& pending) : pending_(pending) {}

  void start(Duration interval) final;
  void poll() final;
  void flush() final;
  void stop() final { flush(); }

 protected:
  virtual void start_profiler(Duration interval) = 0;
  virtual void stop_and_read() = 0;
  PendingSamples& pending() { return pending_; }
  [[nodiscard]] Duration interval() const { return interval_; }
  /// When the profiler was last asked to start.
  [[nodiscard]] Timestamp asked() const { return asked_; }

 private:
  PendingSamples& pending_;
  Duration interval_{};
  Timestamp asked_;
  /// When the profiler was stopped to be read. It is restarted only at the next poll, so that the
  /// recording that asked for the samples gets them first.
  std::optional<Timestamp> paused_;
};

}  // namespace stackwire::remote
