#include "profile/runtimes/runtimes.h"

#include <array>

#include "profile/runtimes/cpython/cpython.h"
#include "profile/runtimes/go/go.h"
#include "profile/runtimes/hotspot/hotspot.h"
#include "profile/runtimes/php/php.h"
#include "profile/runtimes/ruby/ruby.h"
#include "profile/runtimes/v8/v8.h"

namespace stackwire::runtimes {
namespace {

native::ScriptRuntime on_thread_stacks(native::ScriptRuntime runtime) {
  runtime.uses_thread_stacks = true;
  return runtime;
}

}  // namespace

std::span<const native::ScriptRuntime> all_runtimes() {
  static const std::array table = {on_thread_stacks(cpython_runtime()),
                                   on_thread_stacks(v8_runtime()),
                                   hotspot_runtime(),
                                   php_runtime(),
                                   ruby_runtime(),
                                   go_runtime()};
  return table;
}

}  // namespace stackwire::runtimes
