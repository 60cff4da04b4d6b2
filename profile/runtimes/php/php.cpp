/// The offsets are those of Zend/zend_compile.h, zend_globals.h and zend_types.h.
#include "profile/runtimes/php/php.h"

#include <algorithm>
#include <unordered_map>

#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/native/machine/page_cache.h"
#include "profile/runtimes/interpreter/interpreted_stack.h"

namespace stackwire::runtimes::php {
namespace {

/// The offsets that differ between versions.
struct PhpLayout {
  /// ZEND_MODULE_API_NO
  std::uint32_t api = 0;
  /// This offset is in `executor_globals`.
  std::uint32_t current_frame = 0;
  /// These three offsets are in a `zend_op_array`. Its first line follows its file.
  std::uint32_t instruction_count = 0;
  std::uint32_t instructions = 0;
  std::uint32_t file = 0;
};

constexpr std::array kPhpLayouts = {PhpLayout{20220829, 488, 80, 88, 152},    // 8.2
                                    PhpLayout{20230831, 488, 76, 80, 144},    // 8.3
                                    PhpLayout{20240924, 488, 96, 104, 168},   // 8.4
                                    PhpLayout{20250925, 512, 96, 104, 168}};  // 8.5

// A frame is a `zend_execute_data`, which begins with its instruction.
constexpr std::uint64_t kFrameFunction = 24;
constexpr std::uint64_t kFrameFlags = 40;
constexpr std::uint64_t kFrameCaller = 48;
constexpr std::uint32_t kCalledFromC = 1U << 17;
// A `zend_function` begins with its type.
constexpr std::uint8_t kBuiltInType = 1;
constexpr std::uint8_t kEvalType = 4;
constexpr std::uint64_t kFunctionName = 8;
constexpr std::uint64_t kFunctionClass = 16;
constexpr std::uint64_t kClassName = 8;
constexpr std::uint64_t kInstructionBytes = 32;
constexpr std::uint64_t kInstructionLine = 24;

constexpr std::size_t kPhpPageBytes = 1024;
constexpr std::size_t kMaxKnownPhpFunctions = 50'000;

/// A `zend_string` has its hash at 8, its length at 16 and its characters at 24.
std::optional<std::string> zend_string_at(const native::PageCache& pages, std::uint64_t string) {
  if (string == 0) return "";
  const std::uint64_t length = pages.at(string + 16);
  return length <= kMaxJitNameLength ? pages.bytes(string + 24, length) : std::nullopt;
}

/// The evaluator keeps its frame and its instruction in two registers, and stores the instruction
/// only before it calls out. The result is 0 unless the registers are those of `frame`.
std::uint64_t instruction_in_registers(const native::SampleRecord& sample, std::uint64_t frame) {
  const auto registers =
      native::Registers::from_perf(sample.user_arch, sample.register_mask, sample.registers);
  // Zend/zend_execute.c chooses r14 and r15 on x86-64, and x27 and x28 on AArch64.
  const std::uint64_t first = sample.user_arch == native::Arch::x86_64 ? 14 : 27;
  return registers.get(first) == frame ? registers.get(first + 1).value_or(0) : 0;
}

class PhpReader final : public native::ScriptReader {
 public:
  PhpReader(const native::LoadedBinary& binary, std::shared_ptr<const native::ProcessMemory> memory)
      : memory_(std::move(memory)),
        interpreter_(std::make_shared<const Interpreter>(
            Interpreter{std::string(file_name(binary.path)), "execute_ex"})),
        globals_(binary.address_of("executor_globals")),
        modules_(binary.address_of("module_registry")) {
    if (globals_ == 0) throw Error("The frames of a thread-safe build of PHP cannot be read.");
  }

  /// Every module states the version that it was built for.
  bool has_started() override {
    constexpr std::uint64_t kTableEntries = 16;
    constexpr std::uint64_t kTableCount = 28;
    const native::PageCache pages(*memory_, kPhpPageBytes);
    if (pages.at<std::uint32_t>(modules_ + kTableCount) == 0) return false;
    const auto api = pages.at<std::uint32_t>(pages.at(pages.at(modules_ + kTableEntries)) + 4);
    if (api == 0) return false;
    const auto* layout = std::ranges::find(kPhpLayouts, api, &PhpLayout::api);
    if (layout == kPhpLayouts.end()) throw Error("Only the frames of PHP 8.2 to 8.5 can be read.");
    layout_ = *layout;
    return true;
  }
  [[nodiscard]] bool needs_still_thread() const override { return true; }

  std::shared_ptr<native::Splicer> capture(const native::CaughtThread& thread) override {
    if (thread.motion == native::ThreadMotion::running || !thread.is_main) return nullptr;
    native::PageCache pages(*memory_, kPhpPageBytes, likely_pages_);
    InterpretedStack stack;
    std::uint64_t frame = pages.at(globals_ + layout_.current_frame);
    std::uint64_t live_instruction = instruction_in_registers(thread.sample, frame);
    for (std::size_t depth = 0; frame != 0 && depth < kMaxInterpretedFrames; ++depth) {
      // A generator that delegates to another has a frame without a function.
      if (pages.at(frame + kFrameFunction) != 0 &&
          !add_call(pages, frame, std::exchange(live_instruction, 0), stack))
        break;
      frame = pages.at(frame + kFrameCaller);
    }
    stack.is_whole = frame == 0;
    likely_pages_ = pages.take_used();
    return splicer_of(std::move(stack), interpreter_);
  }

 private:
  struct KnownFunction {
    /// A request's code is freed when it ends, so the address alone does not name a function.
    std::array<std::uint64_t, 4> identity{};
    std::shared_ptr<const Function> function;
  };

  bool add_call(const native::PageCache& pages, std::uint64_t frame, std::uint64_t live_instruction,
                InterpretedStack& stack) {
    const std::uint64_t code = pages.at(frame + kFrameFunction);
    std::shared_ptr<const Function> function = function_at(pages, code);
    if (!function) return false;
    if (function->kind != FunctionKind::script) {
      stack.add({std::move(function)});
      return true;
    }
    const std::uint64_t first = pages.at(code + layout_.instructions);
    const std::uint64_t bytes =
        kInstructionBytes * pages.at<std::uint32_t>(code + layout_.instruction_count);
    const std::uint64_t instruction =
        live_instruction - first < bytes ? live_instruction : pages.at(frame);
    stack.add({std::move(function), instruction - first < bytes
                                        ? pages.at<std::uint32_t>(instruction + kInstructionLine)
                                        : 0});
    if ((pages.at<std::uint32_t>(frame + kFrameFlags) & kCalledFromC) != 0) stack.end_run();
    return true;
  }

  std::shared_ptr<const Function> function_at(const native::PageCache& pages, std::uint64_t code) {
    const auto type = pages.at<std::uint8_t>(code);
    if (type == 0 || type > kEvalType) return nullptr;
    const bool is_built_in = type == kBuiltInType;
    const std::uint64_t scope = pages.at(code + kFunctionClass);
    const std::array strings = {pages.at(code + kFunctionName),
                                scope != 0 ? pages.at(scope + kClassName) : 0,
                                is_built_in ? 0 : pages.at(code + layout_.file)};
    const std::uint32_t line = is_built_in ? 0 : pages.at<std::uint32_t>(code + layout_.file + 8);
    const auto mark_of = [&](std::uint64_t string) {
      return string == 0 ? 0 : string ^ pages.at(string + 8) ^ (pages.at(string + 16) << 48);
    };
    const std::array<std::uint64_t, 4> identity = {mark_of(strings[0]), mark_of(strings[1]),
                                                   mark_of(strings[2]), line};
    if (functions_.size() >= kMaxKnownPhpFunctions) functions_.clear();
    KnownFunction& known = functions_[code];
    if (known.function && known.identity == identity) return known.function;

    const auto name = zend_string_at(pages, strings[0]);
    const auto class_name = zend_string_at(pages, strings[1]);
    const auto path = zend_string_at(pages, strings[2]);
    if (!name || !class_name || !path || line > INT32_MAX) return nullptr;
    // The name of an anonymous class goes on after a null character, with its file.
    const std::string owner = class_name->substr(0, class_name->find('\0'));
    Function function{.name = name->empty()   ? "{main}"
                              : owner.empty() ? *name
                                              : owner + "::" + *name};
    if (is_built_in) {
      function.kind = FunctionKind::native;
      function.library = interpreter_->file;
    } else {
      function.url = url_of_file(*path);
      function.line = static_cast<std::int32_t>(line) - 1;
    }
    known = {identity, std::make_shared<const Function>(std::move(function))};
    return known.function;
  }

  std::shared_ptr<const native::ProcessMemory> memory_;
  std::shared_ptr<const Interpreter> interpreter_;
  std::uint64_t globals_;
  std::uint64_t modules_;
  PhpLayout layout_;
  std::vector<std::uint64_t> likely_pages_;
  std::unordered_map<std::uint64_t, KnownFunction> functions_;
};

std::unique_ptr<native::ScriptReader> open_php(
    const native::LoadedBinary& binary,
    const std::shared_ptr<const native::ProcessMemory>& memory) {
  return std::make_unique<PhpReader>(binary, memory);
}

}  // namespace
}  // namespace stackwire::runtimes::php

namespace stackwire::runtimes {

native::ScriptRuntime php_runtime() {
  return {.exported_name = "execute_ex", .open = php::open_php};
}

}  // namespace stackwire::runtimes
