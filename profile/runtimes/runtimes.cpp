#include "profile/runtimes/runtimes.h"

#include <array>

#include "profile/runtimes/cpython/cpython.h"
#include "profile/runtimes/go/go.h"
#include "profile/runtimes/hotspot/hotspot.h"
#include "profile/runtimes/v8/v8.h"

namespace stackwire::runtimes {

std::span<const native::ScriptRuntime> all_runtimes() {
  static const std::array table = {cpython_runtime(), v8_runtime(), hotspot_runtime(),
                                   go_runtime()};
  return table;
}

}  // namespace stackwire::runtimes
