#pragma once

#include <cstdint>
#include <string>

#include "profile/native/splice/script_reader.h"
#include "profile/runtimes/v8/cpu.h"

namespace stackwire::runtimes {

/// Where one build of V8 keeps what is read here. Most of it comes from the `v8dbg_` constants that
/// Node.js exports for debuggers (tools/gen-postmortem-metadata.py in V8), and the rest goes by the
/// version. Fields are in bytes from the start of their object.
struct V8Layout {
  /// The version as a number: V8 11.3 is 1103.
  int version = 0;
  V8Cpu cpu;

  /// Instance types, which the map of every object has. One that this version lacks is -1.
  struct Types {
    int map, function, shared_info, shared_info_wrapper, scope_info, script, debug_info, bytecode,
        interpreter_data, code, instructions, feedback_vector, byte_array, trusted_byte_array,
        first_non_string;
  } types{};

  int function_shared_info = 0;
  int shared_info_name = 0;
  int shared_info_script = 0;
  int script_name = 0;
  int script_source = 0;
  int script_source_url = 0;
  /// Unlike the other offsets, this one is in words after the map.
  int scope_first_local = 0;

  int bytecode_positions = 0;
  int bytecode_data = 0;
  /// The length of each bytecode, for operands of 1, 2 and 4 bytes. Empty in a stripped binary that
  /// does not export it.
  std::string bytecode_sizes;

  /// The deoptimization data of a Code object, which its table of positions follows. Baseline code
  /// has its bytecode and its bytecode offsets in those two fields.
  int code_deoptimization = 0;
  int code_start = 0;
  int code_size = 0;
  int code_flags = 0;
  int baseline_kind = 0;
  int regexp_kind = 0;
  /// Indices in the deoptimization data.
  int inlined_functions_index = 0;
  int own_function_index = 0;
  int inlining_positions_index = 0;

  /// The address of the pointer to V8's `WasmCodeManager`, or 0.
  std::uint64_t wasm_code_manager = 0;
  int wasm_frame_type = 0;
  int regexp_frame_type = 0;
};

/// Throws `Error` for a version or a build whose layout is not known.
V8Layout read_v8_layout(const native::LoadedBinary& binary, const native::ProcessMemory& memory);

}  // namespace stackwire::runtimes
