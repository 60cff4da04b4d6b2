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
  for (std::string_view rest = users.data; !rest.empty();) {
    std::string_view line = take_line(rest);
    const std::string_view name = take_until(line, ':');
    take_until(line, ':');
    if (parse_number<uid_t>(take_until(line, ':')) == user)
      return fmt::format("{} (uid {})", name, user);
  }
  return fmt::format("uid {}", user);
}

}  // namespace stackwire
