#include "profile/runtimes/runtimes.h"

#include <algorithm>
#include <vector>

#include "profile/base/text.h"
#include "profile/runtimes/cpython/cpython.h"
#include "profile/runtimes/hotspot/hotspot.h"
#include "profile/runtimes/v8/v8.h"

namespace stackwire::runtimes {
namespace {

const std::vector<native::ScriptRuntime>& all_runtimes() {
  static const std::vector<native::ScriptRuntime> table = {cpython_runtime(), v8_runtime(),
                                                           hotspot_runtime()};
  return table;
}

}  // namespace

bool may_hold_runtime(std::string_view path) {
  return std::ranges::any_of(all_runtimes(), [&](const native::ScriptRuntime& runtime) {
    return runtime.may_be_in_library(file_name(path));
  });
}

std::unique_ptr<native::ScriptReader> open_runtime(
    const native::LoadedBinary& binary,
    const std::shared_ptr<const native::ProcessMemory>& memory) {
  for (const native::ScriptRuntime& runtime : all_runtimes()) {
    if (auto reader = runtime.open(binary, memory)) return reader;
  }
  return nullptr;
}

}  // namespace stackwire::runtimes
