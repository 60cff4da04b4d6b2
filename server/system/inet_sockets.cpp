#include "server/system/inet_sockets.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>

#include "profile/base/scanning.h"
#include "profile/native/machine/byte_reader.h"
#include "server/system/procfs.h"

namespace stackwire {
namespace {

constexpr const char* kInterface = "the kernel's sock_diag interface";

/// The kernel's `tcp_info`, of which the C library's header has only the start.
struct KernelTcpInfo {
  std::array<std::uint32_t, 6> before_unacked;
  std::uint32_t unacked;
  std::array<std::uint32_t, 4> before_times;
  std::uint32_t last_data_sent, last_ack_sent, last_data_recv, last_ack_recv;
  std::array<std::uint32_t, 23> before_segments;
  std::uint32_t data_segs_in, data_segs_out;
};

std::optional<KernelTcpInfo> tcp_info_in(std::string_view attributes) {
  for (std::size_t at = 0; const auto attribute = native::load<nlattr>(attributes, at);) {
    if (attribute->nla_len < sizeof(nlattr)) break;
    if (attribute->nla_type == INET_DIAG_INFO)
      return native::load<KernelTcpInfo>(attributes.substr(at, attribute->nla_len), sizeof(nlattr));
    at += NLA_ALIGN(attribute->nla_len);
  }
  return std::nullopt;
}

std::string endpoint_text(bool is_v4, std::array<std::uint32_t, 4> address, std::uint16_t port) {
  // Java makes IPv4 connections through IPv6 sockets.
  const bool is_mapped =
      !is_v4 && address[0] == 0 && address[1] == 0 && address[2] == htonl(0xFFFF);
  if (is_mapped) address[0] = address[3];
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_v4 || is_mapped ? AF_INET : AF_INET6, address.data(), text.data(), text.size());
  return is_v4 || is_mapped ? fmt::format("{}:{}", text.data(), port)
                            : fmt::format("[{}]:{}", text.data(), port);
}

/// /proc/net/tcp writes "0100007F:1F90": the address as 32-bit words of the host, and the port.
void parse_endpoint(std::string_view text, std::array<std::uint32_t, 4>& address,
                    std::uint16_t& port) {
  constexpr std::size_t kDigits = 8;
  const std::string_view digits = take_until(text, ':');
  for (std::size_t i = 0; i < std::min(address.size(), digits.size() / kDigits); ++i)
    address.at(i) =
        parse_number<std::uint32_t>(digits.substr(i * kDigits, kDigits), 16).value_or(0);
  port = parse_number<std::uint16_t>(text, 16).value_or(0);
}

}  // namespace

std::string InetSocket::local_text() const {
  return endpoint_text(is_v4, local_address, local_port);
}
std::string InetSocket::peer_text() const { return endpoint_text(is_v4, peer_address, peer_port); }

std::vector<InetSocket> sockets_in_proc(int pid, std::string_view table) {
  return parse_socket_table(procfs::read(pid, table).value_or(""), !table.ends_with('6'));
}

std::vector<InetSocket> parse_socket_table(std::string_view text, bool is_v4) {
  constexpr int kColumnsBeforeInode = 6;
  std::vector<InetSocket> sockets;
  while (!text.empty()) {
    std::string_view rest = take_line(text);
    InetSocket socket{.is_v4 = is_v4};
    procfs::take_word(rest);
    parse_endpoint(procfs::take_word(rest), socket.local_address, socket.local_port);
    parse_endpoint(procfs::take_word(rest), socket.peer_address, socket.peer_port);
    for (int i = 0; i < kColumnsBeforeInode; ++i) procfs::take_word(rest);
    socket.inode = procfs::take_number(rest);
    if (socket.inode != 0) sockets.push_back(socket);
  }
  return sockets;
}

bool SocketDiagnostics::ask(const InetSocket& wanted, Scope scope) {
  if (!netlink_)
    netlink_ = Descriptor(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!netlink_) return false;
  const bool is_about_all = scope == Scope::whole_family;
  struct {
    nlmsghdr header;
    inet_diag_req_v2 query;
  } request{};
  request.header = {sizeof request, SOCK_DIAG_BY_FAMILY,
                    static_cast<std::uint16_t>(NLM_F_REQUEST | (is_about_all ? NLM_F_DUMP : 0))};
  request.query.sdiag_family = wanted.is_v4 ? AF_INET : AF_INET6;
  request.query.sdiag_protocol = IPPROTO_TCP;
  request.query.idiag_ext = is_about_all ? 0 : 1U << (INET_DIAG_INFO - 1);
  request.query.idiag_states = 1U << TCP_LISTEN | 1U << TCP_SYN_SENT | 1U << TCP_ESTABLISHED |
                               1U << TCP_CLOSE_WAIT | 1U << TCP_FIN_WAIT1 | 1U << TCP_FIN_WAIT2;
  inet_diag_sockid& id = request.query.id;
  id.idiag_sport = htons(wanted.local_port);
  id.idiag_dport = htons(wanted.peer_port);
  std::ranges::copy(wanted.local_address, id.idiag_src);
  std::ranges::copy(wanted.peer_address, id.idiag_dst);
  id.idiag_if = 1;  // Loopback. This finds a socket that is bound to no device as well.
  std::ranges::fill(id.idiag_cookie, INET_DIAG_NOCOOKIE);
  return send(netlink_.get(), &request, sizeof request, MSG_NOSIGNAL) >= 0;
}

std::string_view SocketDiagnostics::receive() {
  buffer_.resize(32 << 10);
  // The kernel has the next datagram ready by the time that the previous call returns.
  const ssize_t length = recv(netlink_.get(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
  return std::string_view(buffer_).substr(0, std::max<ssize_t>(length, 0));
}

std::vector<InetSocket> parse_socket_list(std::string_view reply, bool is_v4) {
  std::vector<InetSocket> sockets;
  for (std::size_t at = 0; const auto header = native::load<nlmsghdr>(reply, at);) {
    const auto found = native::load<inet_diag_msg>(reply, at + sizeof(nlmsghdr));
    if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY || header->nlmsg_len == 0 ||
        header->nlmsg_len > reply.size() || !found)
      break;
    at += NLMSG_ALIGN(header->nlmsg_len);
    if (found->idiag_inode == 0) continue;
    sockets.push_back({is_v4, std::to_array(found->id.idiag_src),
                       std::to_array(found->id.idiag_dst), ntohs(found->id.idiag_sport),
                       ntohs(found->id.idiag_dport), found->idiag_inode});
  }
  return sockets;
}

std::vector<InetSocket> SocketDiagnostics::list(bool is_v4) {
  std::vector<InetSocket> sockets;
  if (!ask({.is_v4 = is_v4}, Scope::whole_family)) return sockets;
  for (std::string_view reply = receive(); !reply.empty(); reply = receive()) {
    std::ranges::copy(parse_socket_list(reply, is_v4), std::back_inserter(sockets));
  }
  return sockets;
}

std::optional<TcpState> SocketDiagnostics::state_of(const InetSocket& connection) {
  if (!ask(connection, Scope::one_socket)) return std::nullopt;
  return parse_tcp_state(receive(), connection.inode);
}

std::optional<uid_t> SocketDiagnostics::owner_of(const InetSocket& wanted) {
  if (!ask(wanted, Scope::one_socket)) throw system_failure(kInterface);
  return parse_socket_owner(receive(), wanted.peer_port);
}

std::optional<uid_t> parse_socket_owner(std::string_view reply, std::uint16_t peer_port) {
  const auto header = native::load<nlmsghdr>(reply, 0);
  const auto failure = native::load<nlmsgerr>(reply, sizeof(nlmsghdr));
  if (header && failure && header->nlmsg_type == NLMSG_ERROR) {
    if (failure->error == -ENOENT) return std::nullopt;
    throw system_failure(kInterface, static_cast<int>(-std::int64_t{failure->error}));
  }
  const auto found = native::load<inet_diag_msg>(reply, sizeof(nlmsghdr));
  if (!header || !found || header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
    throw system_failure(kInterface, EBADMSG);
  // If the connection has gone, the kernel answers with any socket that listens on its port.
  if (ntohs(found->id.idiag_dport) != peer_port) return std::nullopt;
  // A socket that was closed, as in TIME_WAIT, has no inode, and is reported as root's.
  if (found->idiag_inode == 0) return std::nullopt;
  return found->idiag_uid;
}

std::optional<TcpState> parse_tcp_state(std::string_view reply, std::uint64_t inode) {
  const auto header = native::load<nlmsghdr>(reply, 0);
  const auto found = native::load<inet_diag_msg>(reply, sizeof(nlmsghdr));
  if (!header || header->nlmsg_type != SOCK_DIAG_BY_FAMILY || !found || found->idiag_inode != inode)
    return std::nullopt;
  const auto info = tcp_info_in(reply.substr(sizeof(nlmsghdr) + sizeof(inet_diag_msg)));
  if (!info) return std::nullopt;
  using std::chrono::milliseconds;
  return TcpState{.is_connecting = found->idiag_state == TCP_SYN_SENT,
                  .unread_bytes = found->idiag_rqueue,
                  .unsent_bytes = found->idiag_wqueue,
                  .unacknowledged_segments = info->unacked,
                  .data_segments_in = info->data_segs_in,
                  .data_segments_out = info->data_segs_out,
                  .since_data_sent = milliseconds(info->last_data_sent),
                  .since_data_received = milliseconds(info->last_data_recv),
                  .since_acknowledged = milliseconds(info->last_ack_recv)};
}

}  // namespace stackwire
