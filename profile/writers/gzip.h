#pragma once

#include "profile/writers/pieces.h"

namespace stackwire {

Pieces gzip(Pieces plain);

}  // namespace stackwire
