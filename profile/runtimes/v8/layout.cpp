#include "profile/runtimes/v8/layout.h"

#include <fmt/core.h>
#include <map>

#include "profile/base/error.h"
#include "profile/runtimes/jit/for_cpu.h"

namespace stackwire::runtimes {
namespace {

constexpr int kOldestV8 = 1103;  // Node.js 20.
constexpr int kNewestV8 = 1406;  // Node.js 26.

class V8Constants {
 public:
  V8Constants(const native::LoadedBinary& binary, const native::ProcessMemory& memory)
      : memory_(memory) {
    constexpr std::string_view kPrefix = "v8dbg_";
    for (const native::LoadedBinary::Export& constant : binary.list_exports(kPrefix))
      addresses_.emplace(constant.name.substr(kPrefix.size()), constant.address);
  }

  /// A name that ends in `_` is a prefix: the C++ type that follows it changes between versions.
  [[nodiscard]] std::optional<int> find(std::string_view name) const {
    const auto found = addresses_.lower_bound(name);
    if (found == addresses_.end() ||
        !(name.ends_with('_') ? found->first.starts_with(name) : found->first == name)) {
      return std::nullopt;
    }
    const std::optional<int> value = memory_.value<std::int32_t>(found->second);
    constexpr int kLargest = 0xFFFF;
    return value >= 0 && value <= kLargest ? value : std::nullopt;
  }

  int operator()(std::string_view name) const {
    if (const std::optional<int> value = find(name)) return *value;
    throw Error(fmt::format("Its V8 does not export v8dbg_{}.", name));
  }

 private:
  const native::ProcessMemory& memory_;
  /// By the name without its prefix.
  std::map<std::string, std::uint64_t, std::less<>> addresses_;
};

int v8_version(const native::LoadedBinary& binary, const native::ProcessMemory& memory) {
  const auto part = [&](std::string_view symbol) {
    return memory.value<std::uint16_t>(binary.address_of(symbol));
  };
  const auto major = part("_ZN2v88internal7Version6major_E");
  const auto minor = part("_ZN2v88internal7Version6minor_E");
  if (!major || !minor) throw Error("Its V8 does not export its version.");
  const int version = *major * 100 + *minor;
  if (version < kOldestV8 || version > kNewestV8) {
    throw Error(fmt::format(
        "It has V8 {}.{}, and only 11.3 to 14.6 (Node.js 20 to 26) can be read.", *major, *minor));
  }
  return version;
}

V8Layout::Types v8_types(const V8Constants& constants) {
  const auto type = [&](std::string_view name) {
    return constants(fmt::format("type_{}__", name));
  };
  return {.map = type("Map"),
          .function = type("JSFunction"),
          .shared_info = type("SharedFunctionInfo"),
          .shared_info_wrapper = constants.find("type_SharedFunctionInfoWrapper__").value_or(-1),
          .scope_info = type("ScopeInfo"),
          .script = type("Script"),
          .debug_info = type("DebugInfo"),
          .bytecode = type("BytecodeArray"),
          .interpreter_data = type("InterpreterData"),
          .code = type("Code"),
          .instructions = type("InstructionStream"),
          .feedback_vector = type("FeedbackVector"),
          .byte_array = type("ByteArray"),
          .trusted_byte_array = constants.find("type_TrustedByteArray__").value_or(-1),
          .first_non_string = constants("FirstNonstringType")};
}

/// The variable that holds the manager is not exported, but a function that only loads it is.
std::uint64_t v8_wasm_code_manager(const V8Cpu& cpu, const native::LoadedBinary& binary,
                                   const native::ProcessMemory& memory) {
  constexpr std::string_view kGetter = "_ZN2v88internal4wasm18GetWasmCodeManagerEv";
  const std::uint64_t exported = binary.address_of(kGetter);
  const std::uint64_t getter = exported != 0 ? exported : binary.find_unexported(kGetter).address;
  return cpu.variable_of_getter(memory.bytes(getter, 16).value_or(""), getter);
}

std::string v8_bytecode_sizes(const native::LoadedBinary& binary,
                              const native::ProcessMemory& memory) {
  constexpr std::string_view kTable = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";
  native::LoadedBinary::Export table = binary.find_export(kTable);
  if (table.address == 0) table = binary.find_unexported(kTable);
  constexpr std::uint64_t kMostBytes = std::uint64_t{3} * 256;
  if (table.size > kMostBytes || table.size % 3 != 0) return {};
  return memory.bytes(table.address, table.size).value_or("");
}

}  // namespace

V8Layout read_v8_layout(const native::LoadedBinary& binary, const native::ProcessMemory& memory) {
  const V8Constants constants(binary, memory);
  V8Layout layout{.version = v8_version(binary, memory),
                  .cpu = for_cpu(binary.arch, v8_on_x86_64(), v8_on_aarch64())};
  if (constants("TaggedSize") != 8) throw Error("Its V8 compresses pointers.");
  layout.types = v8_types(constants);

  layout.function_shared_info = constants("class_JSFunction__shared__");
  layout.shared_info_name = constants("class_SharedFunctionInfo__name_or_scope_info__");
  layout.shared_info_script = constants("class_SharedFunctionInfo__script_");
  layout.script_name = constants("class_Script__name__");
  layout.script_source = constants("class_Script__source__");
  // Only the flags lie between these two: src/objects/script.tq.
  layout.script_source_url = constants("class_Script__compiled_lazy_function_positions__") + 16;
  layout.scope_first_local = constants("scopeinfo_idx_first_vars");

  // The table moved forward when bytecode got its wrapper: src/objects/bytecode-array.tq.
  layout.bytecode_positions = constants.find("class_BytecodeArray__wrapper__") ? 24 : 32;
  layout.bytecode_data = constants("class_BytecodeArray__data__");
  layout.bytecode_sizes = v8_bytecode_sizes(binary, memory);

  // V8 11.3 gives only the first of these, and later versions only the others.
  layout.code_deoptimization = constants.find("class_Code__deoptimization_data__").value_or(8);
  layout.code_start = constants.find("class_Code__instruction_start__").value_or(40);
  layout.code_flags = constants.find("class_Code__flags__").value_or(48);
  layout.code_size = constants.find("class_Code__instruction_size__").value_or(56);
  layout.baseline_kind = constants("CodeKindBaseline");
  // CODE_KIND_LIST in src/objects/code-kind.h: the kinds before it vary, and those after it do not.
  layout.regexp_kind = layout.version < 1200 ? 3 : layout.baseline_kind - 7;
  layout.inlined_functions_index = constants("DeoptimizationDataLiteralArrayIndex");
  layout.inlining_positions_index = constants("DeoptimizationDataInliningPositionsIndex");
  layout.own_function_index = layout.inlining_positions_index - 1;

  layout.wasm_code_manager = v8_wasm_code_manager(layout.cpu, binary, memory);
  layout.wasm_frame_type = constants.find("frametype_WasmFrame").value_or(-1);
  layout.regexp_frame_type = constants.find("frametype_IrregexpFrame").value_or(-1);
  return layout;
}

}  // namespace stackwire::runtimes
