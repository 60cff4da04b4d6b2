#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/capture/waits/peer_state.h"

// What the file descriptors of another process stand for, as proc(5) tells it.
namespace stackwire::native {

struct OpenFile {
  /// The cause of a wait for this file.
  WaitCause cause = WaitCause::other;
  /// A path, a pipe, or a socket's peer.
  std::string name;
  bool is_writable = false;
  /// `peer` and `has_input` are known only for a TCP connection that the process has made.
  PeerState peer = PeerState::unknown;
  bool has_input = false;
};

class Descriptors {
 public:
  OpenFile describe(int pid, int descriptor) { return look_up(pid, descriptor, true); }
  /// Describes a descriptor that is polled, without examining the state of an accepted connection.
  /// A server may have many, and they are never what its event loop waits for.
  OpenFile describe_polled(int pid, int descriptor) { return look_up(pid, descriptor, false); }

 private:
  struct Socket {
    std::string name;
    /// For a connection that was accepted, the address at which that happened.
    std::string accepted_at;
    std::optional<InetSocket> tcp;
    PeerHistory history;
  };

  OpenFile look_up(int pid, int descriptor, bool examines_clients);
  OpenFile describe_socket(Socket& socket, bool examines_clients);
  void read_sockets(int pid, std::string_view protocol);
  void add_sockets(const std::vector<InetSocket>& found, bool are_tcp);

  /// The known sockets, by inode. The kernel is slow to list sockets, so they are listed only when
  /// an unknown one turns up.
  std::unordered_map<std::uint64_t, Socket> sockets_;
  SocketDiagnostics diagnostics_;
};

std::vector<int> watched_by_epoll(int pid, int descriptor);

/// Whether the process has the pipe open in the other direction.
bool holds_other_end(int pid, const OpenFile& pipe);

}  // namespace stackwire::native
