#include "profile/runtimes/cpython/layout.h"

namespace stackwire::runtimes::cpython {
namespace {

constexpr PythonLayout kPython39 = {
    .runtime = {.interpreters_head = 32},
    .interpreter = {.next = 0, .threads_head = 8},
    .thread =
        {.prev = 0, .next = 8, .interp = 16, .current_frame = 24, .thread_id = 176, .id = 256},
    .frame = {.previous = 24, .executable = 32, .instr_ptr = 104, .localsplus = 360},
    .code = {.filename = 104, .qualname = 112, .firstlineno = 40, .linetable = 120},
    .object = {.type = 8},
    .type = {.dictoffset = 288, .cached_keys = 864},
};

}  // namespace

std::optional<PythonLayout> layout_of(int minor) {
  if (minor < kOldestMinor || minor > kNewestMinor) return std::nullopt;
  // Each version lists what it has moved.
  PythonLayout layout = kPython39;
  layout.minor = minor;
  if (minor >= 10) {
    layout.frame.instr_ptr = 96;
    layout.frame.localsplus = 352;
    layout.type.cached_keys = 872;
  }
  if (minor >= 11) {
    layout.runtime.interpreters_head = 40;
    layout.interpreter.threads_head = 16;
    layout.thread.cframe = 56;
    layout.thread.thread_id = 152;
    layout.thread.native_thread_id = 160;
    layout.thread.id = 240;
    layout.cframe = {.current_frame = 8, .previous = 16};
    layout.frame = {
        .previous = 48, .executable = 32, .instr_ptr = 56, .is_entry = 68, .localsplus = 72};
    layout.code = {.filename = 112,
                   .qualname = 128,
                   .firstlineno = 72,
                   .linetable = 136,
                   .code_adaptive = 184};
  }
  if (minor >= 12) {
    layout.interpreter.threads_head = 72;
    layout.thread.thread_id = 136;
    layout.thread.native_thread_id = 144;
    layout.thread.id = 224;
    layout.cframe = {.current_frame = 0, .previous = 8};
    layout.frame = {.previous = 8, .executable = 0, .instr_ptr = 56, .owner = 70, .localsplus = 72};
    layout.code.firstlineno = 68;
    layout.code.code_adaptive = 192;
    layout.type.cached_keys = 880;
  }
  if (minor >= 13) {
    layout.runtime.interpreters_head = 632;
    layout.interpreter = {.next = 7264, .threads_head = 7344};
    layout.thread.cframe = 0;
    layout.thread.current_frame = 72;
    layout.thread.thread_id = 152;
    layout.thread.native_thread_id = 160;
    layout.code.code_adaptive = 200;
  }
  if (minor >= 14) {
    layout.runtime.interpreters_head = 808;
    layout.interpreter.next = 7272;
    layout.frame.owner = 74;
    layout.frame.localsplus = 80;
    layout.code.code_adaptive = 208;
  }
  if (minor >= 15) {
    layout.runtime.interpreters_head = 936;
    layout.interpreter = {.next = 7264, .threads_head = 7336};
    layout.thread.thread_id = 176;
    layout.thread.native_thread_id = 184;
    layout.thread.id = 248;
    layout.type.cached_keys = 888;
  }
  return layout;
}

}  // namespace stackwire::runtimes::cpython
