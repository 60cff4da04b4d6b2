#include "server/network/socket_owner.h"

#include <cstring>

#include "server/system/inet_sockets.h"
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

std::array<std::uint32_t, 4> words_of(const ip::address& address) {
  std::array<std::uint32_t, 4> words{};
  const auto copy = [&](const auto& bytes) {
    std::memcpy(words.data(), bytes.data(), bytes.size());
  };
  address.is_v4() ? copy(address.to_v4().to_bytes()) : copy(address.to_v6().to_bytes());
  return words;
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
  const ip::address address = without_mapping(local.address());
  InetSocket wanted{
      .is_v4 = address.is_v4(), .local_address = words_of(address), .local_port = local.port()};
  if (remote) {
    wanted.peer_address = words_of(without_mapping(remote->address()));
    wanted.peer_port = remote->port();
  }
  const std::optional<uid_t> owner = SocketDiagnostics().owner_of(wanted);
  return owner && !may_be_unmapped(*owner) ? owner : std::nullopt;
}

}  // namespace stackwire
