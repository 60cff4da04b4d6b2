#include "protocol/random_id.h"

#include <fmt/core.h>

#include <random>

namespace stackwire {

std::string random_id() {
  std::random_device random("/dev/urandom");
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace stackwire
