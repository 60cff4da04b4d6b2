#include <fmt/core.h>

#include <random>

#include "profile/base/text.h"

namespace stackwire {

std::string random_id() {
  std::random_device random("/dev/urandom");
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace stackwire
