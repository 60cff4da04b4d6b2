#include "server/network/socket_owner.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include <cstring>

#include "server/system/procfs.h"

namespace stackwire {
namespace {

namespace ip = boost::asio::ip;

/// The kernel keeps a connection with an IPv4-mapped address among the IPv4 ones.
ip::address without_mapping(const ip::address& address) {
  return address.is_v6() && address.to_v6().is_v4_mapped()
             ? ip::make_address_v4(ip::v4_mapped, address.to_v6())
             : address;
}

void copy_address(const ip::address& address, void* field) {
  const auto copy = [field](const auto& bytes) { std::memcpy(field, bytes.data(), bytes.size()); };
  address.is_v4() ? copy(address.to_v4().to_bytes()) : copy(address.to_v6().to_bytes());
}

/// The kernel reports every user who has no id in this user namespace as one user, usually nobody.
bool may_be_unmapped(uid_t user) {
  const std::string overflow = procfs::setting("kernel/overflowuid");
  if (std::to_string(user) != (overflow == "unknown" ? "65534" : overflow)) return false;
  // A kernel without user namespaces has no map. The initial namespace maps every id.
  const std::optional<std::string> map = procfs::read(getpid(), "uid_map");
  return map && map->find(" 4294967295") == std::string::npos;
}

}  // namespace

std::optional<uid_t> socket_owner(const ip::tcp::endpoint& local,
                                  const std::optional<ip::tcp::endpoint>& remote) {
  constexpr const char* kWhat = "the kernel's sock_diag interface";
  const ip::address address = without_mapping(local.address());
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{};
  request.header = {
      .nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST};
  request.body.sdiag_family = address.is_v4() ? AF_INET : AF_INET6;
  request.body.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& wanted = request.body.id;
  wanted.idiag_cookie[0] = wanted.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
  wanted.idiag_if = 1;  // Loopback. This finds a socket that is bound to no device as well.
  wanted.idiag_sport = htons(local.port());
  copy_address(address, wanted.idiag_src);
  if (remote) {
    wanted.idiag_dport = htons(remote->port());
    copy_address(without_mapping(remote->address()), wanted.idiag_dst);
  }

  // The kernel has answered by the time that `send` returns. Attributes after the body are cut off.
  struct {
    nlmsghdr header;
    union {
      inet_diag_msg found;
      nlmsgerr failure;
    };
  } reply{};
  const Descriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || send(kernel.get(), &request, sizeof request, 0) < 0 ||
      recv(kernel.get(), &reply, sizeof reply, MSG_DONTWAIT) < 0) {
    throw system_failure(kWhat);
  }
  if (reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    if (reply.failure.error == -ENOENT) return std::nullopt;
    throw system_failure(kWhat, -reply.failure.error);
  }
  // If the connection has gone, the kernel answers with any socket that listens on its port.
  if (reply.found.id.idiag_dport != wanted.idiag_dport) return std::nullopt;
  // A socket that was closed, as in TIME_WAIT, has no inode, and is reported as root's.
  if (reply.found.idiag_inode == 0 || may_be_unmapped(reply.found.idiag_uid)) return std::nullopt;
  return reply.found.idiag_uid;
}

}  // namespace stackwire
