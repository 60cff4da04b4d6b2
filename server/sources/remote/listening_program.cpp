#include "server/sources/remote/listening_program.h"

#include <set>

#include "server/network/socket_owner.h"

namespace stackwire::remote {

Program listening_program(const Address& address) {
  std::set<uid_t> owners;
  for (const std::string& host : address.host == "localhost"
                                     ? std::vector<std::string>{"127.0.0.1", "::1"}
                                     : std::vector{address.host}) {
    boost::system::error_code is_a_name;
    const auto ip = boost::asio::ip::make_address(host, is_a_name);
    if (is_a_name || !ip.is_loopback()) continue;
    try {
      if (const auto owner = socket_owner({ip, address.port}, std::nullopt)) owners.insert(*owner);
    } catch (const Error&) {
      continue;  // A kernel without IPv6 has no socket at ::1.
    }
  }
  return owners.size() == 1 ? Program::of_user(*owners.begin()) : Program::unknown();
}

}  // namespace stackwire::remote
