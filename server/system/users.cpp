#include "server/system/users.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "profile/base/scanning.h"
#include "server/system/read_file.h"

namespace stackwire {

std::optional<uid_t> sudo_user() {
  const char* user = secure_getenv("SUDO_UID");
  if (user == nullptr || getuid() != 0 || geteuid() != 0) return std::nullopt;
  return parse_number<uid_t>(user);
}

std::string user_text(uid_t user) {
  // getpwuid may wait for a directory server, which the network thread must not do.
  const Bytes users = read_regular_file("/etc/passwd").value_or(Bytes{});
  const std::string_view name = user_name_in(users.data, user);
  return name.empty() ? fmt::format("uid {}", user) : fmt::format("{} (uid {})", name, user);
}

std::string_view user_name_in(std::string_view passwd, uid_t user) {
  while (!passwd.empty()) {
    std::string_view line = take_line(passwd);
    const std::string_view name = take_until(line, ':');
    take_until(line, ':');
    if (parse_number<uid_t>(take_until(line, ':')) == user) return name;
  }
  return {};
}

}  // namespace stackwire
