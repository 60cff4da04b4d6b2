#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "server/sources/remote/address.h"
#include "server/system/descriptor.h"

namespace stackwire::remote {

/// The `argv[0]` with which the stackwire program runs as a watchdog. It lacks the word
/// "stackwire", so that a kill by name spares it.
inline constexpr std::string_view kWatchdogName = "exit-watchdog";

/// A process that lets a runtime exit when stackwire cannot, because it is suspended or killed.
///
/// A runtime discards its samples at its exit, so it has to wait there until they are fetched, and
/// no runtime puts a time limit on that wait. The watchdog has a session of its own, so the signals
/// of a terminal or a process group do not reach it.
class Watchdog {
 public:
  /// `config` is an object whose `runtime` says what to do. The watchdog gets a copy of the
  /// descriptor `connection`, if there is one. Throws `Error` if no process can be started.
  Watchdog(const Address& address, nlohmann::json config, int connection = -1);
  Watchdog(const Watchdog&) = delete;
  /// Ends the watchdog, which then does nothing more.
  ~Watchdog();

  /// Makes the watchdog act as if stackwire had died, and gives it a moment to finish.
  void let_it_clean_up() const;

 private:
  /// The socket that carries the configuration. Its closing tells the watchdog that stackwire died.
  Descriptor control_;
  int pid_ = 0;
};

/// The stackwire process, as its watchdog sees it.
class WatchedProcess {
 public:
  /// Reads the configuration. Throws if stackwire died before sending it.
  WatchedProcess();

  [[nodiscard]] const nlohmann::json& config() const { return config_; }
  [[nodiscard]] Address runtime_address() const;
  /// Returns true when stackwire has been suspended for a moment, or false when it has exited.
  [[nodiscard]] bool wait_for_suspension() const;
  /// Sleeps for a moment, and tells whether stackwire is suspended then.
  [[nodiscard]] bool stays_suspended() const;
  /// Closes stackwire's own connection to the runtime.
  static void hang_up();

 private:
  nlohmann::json config_;
};

}  // namespace stackwire::remote
