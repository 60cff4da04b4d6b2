#include "profile/runtimes/cpython/layout.h"

namespace stackwire::runtimes::cpython {
namespace {

constexpr PythonLayout kPython39 = {
    .runtime = {.interpreters_head = 32},
    .interpreter = {.next = 0, .threads_head = 8},
    .thread =
        {.prev = 0, .next = 8, .interp = 16, .current_frame = 24, .thread_id = 176, .id = 256},
    .frame = {.previous = 24, .executable = 32, .globals = 48, .instr_ptr = 104, .localsplus = 360},
    .code = {.filename = 104,
             .qualname = 112,
             .firstlineno = 40,
             .linetable = 120,
             .flags = 36,
             .localsplusnames = 72},
    .generator = {.frame = 16},
    .object = {.type = 8, .size = 16, .managed_dict = -24},
    .text = {.kind_bit = 2, .ascii_size = 48, .compact_size = 72},
    .type = {.dictoffset = 288, .cached_keys = 864},
};

/// In a free-threaded build, each object's header has an owner, a lock and a second count.
void make_free_threaded(PythonLayout& layout) {
  constexpr std::uint32_t kHeaderGrowth = 16;
  for (std::uint32_t* offset :
       {&layout.object.type, &layout.object.size, &layout.text.ascii_size,
        &layout.text.compact_size, &layout.code.filename, &layout.code.qualname,
        &layout.code.firstlineno, &layout.code.linetable, &layout.code.code_adaptive,
        &layout.code.flags, &layout.code.localsplusnames, &layout.generator.frame,
        &layout.generator.frame_state, &layout.type.dictoffset, &layout.type.cached_keys})
    *offset += kHeaderGrowth;
  layout.object.managed_dict = -8;
  if (layout.minor >= 14) {
    layout.frame.tlbc_index = 72;
    layout.frame.owner = 78;
    layout.code.tlbc = 224;
    layout.code.code_adaptive = 232;
    layout.text.kind_bit = 8;
  }
}

}  // namespace

std::optional<PythonLayout> layout_of(int minor, bool is_free_threaded) {
  if (minor < kOldestMinor || minor > kNewestMinor || (is_free_threaded && minor < 13))
    return std::nullopt;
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
    layout.frame = {.previous = 48,
                    .executable = 32,
                    .globals = 8,
                    .instr_ptr = 56,
                    .is_entry = 68,
                    .localsplus = 72};
    layout.code = {.filename = 112,
                   .qualname = 128,
                   .firstlineno = 72,
                   .linetable = 136,
                   .code_adaptive = 184,
                   .flags = 48,
                   .localsplusnames = 96};
    layout.generator = {.frame = 80, .frame_state = 75};
  }
  if (minor >= 12) {
    layout.interpreter.threads_head = 72;
    layout.thread.thread_id = 136;
    layout.thread.native_thread_id = 144;
    layout.thread.id = 224;
    layout.cframe = {.current_frame = 0, .previous = 8};
    layout.frame = {.previous = 8,
                    .executable = 0,
                    .globals = 24,
                    .instr_ptr = 56,
                    .owner = 70,
                    .localsplus = 72};
    layout.generator = {.frame = 72, .frame_state = 67};
    layout.code.firstlineno = 68;
    layout.code.code_adaptive = 192;
    layout.text.ascii_size = 40;
    layout.text.compact_size = 56;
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
  if (is_free_threaded) make_free_threaded(layout);
  return layout;
}

}  // namespace stackwire::runtimes::cpython
