#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/system/descriptor.h"

namespace stackwire {

/// A TCP or UDP socket of any process. Addresses are in network byte order, and ports in host byte
/// order.
struct InetSocket {
  bool is_v4 = true;
  std::array<std::uint32_t, 4> local_address{};
  std::array<std::uint32_t, 4> peer_address{};
  std::uint16_t local_port = 0;
  std::uint16_t peer_port = 0;
  std::uint64_t inode = 0;

  /// Each endpoint is formatted as "127.0.0.1:80" or "[::1]:80".
  [[nodiscard]] std::string local_text() const;
  [[nodiscard]] std::string peer_text() const;
};

/// The sockets in a table of a process's network namespace, such as "net/tcp6". For TCP, the kernel
/// takes several milliseconds to print that.
std::vector<InetSocket> sockets_in_proc(int pid, std::string_view table);
std::vector<InetSocket> parse_socket_table(std::string_view text, bool is_v4);

struct TcpState {
  bool is_connecting = false;
  std::uint32_t unread_bytes = 0;
  std::uint32_t unsent_bytes = 0;
  std::uint32_t unacknowledged_segments = 0;
  std::uint32_t data_segments_in = 0;
  std::uint32_t data_segments_out = 0;
  /// The three times below have the resolution of the scheduler's tick.
  Duration since_data_sent{};
  Duration since_data_received{};
  Duration since_acknowledged{};
};

/// Reads a datagram of the reply to `SocketDiagnostics::list`.
std::vector<InetSocket> parse_socket_list(std::string_view reply, bool is_v4);
/// Reads the reply to `SocketDiagnostics::state_of`. Returns nothing if it is about another inode.
std::optional<TcpState> parse_tcp_state(std::string_view reply, std::uint64_t inode);
/// Reads the reply to `SocketDiagnostics::owner_of`. Throws `Error` if it reports a failure.
std::optional<uid_t> parse_socket_owner(std::string_view reply, std::uint16_t peer_port);

/// Asks the kernel about connections, as `ss -ti` does: see sock_diag(7). That needs no privilege,
/// and does not touch the socket.
class SocketDiagnostics {
 public:
  /// The TCP sockets of this process's own network namespace that have an owner.
  std::vector<InetSocket> list(bool is_v4);
  /// Nothing if the connection has gone, or lies in another network namespace.
  std::optional<TcpState> state_of(const InetSocket& connection);
  /// The user who made the socket with these endpoints, or nothing if no process has it open.
  /// Throws `Error` if the kernel cannot be asked.
  std::optional<uid_t> owner_of(const InetSocket& wanted);

 private:
  enum class Scope : std::uint8_t { one_socket, whole_family };

  bool ask(const InetSocket& wanted, Scope scope);
  /// Returns the next datagram of the reply, which is valid until the next call.
  std::string_view receive();

  Descriptor netlink_;
  std::string buffer_;
};

}  // namespace stackwire
