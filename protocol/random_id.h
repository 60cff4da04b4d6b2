#pragma once

#include <string>

namespace stackwire {

/// 128 random bits, in hexadecimal.
std::string random_id();

}  // namespace stackwire
