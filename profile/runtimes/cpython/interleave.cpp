#include "profile/runtimes/cpython/interleave.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "profile/base/text.h"
#include "profile/native/records/records.h"

namespace stackwire::runtimes::cpython {
namespace {

enum class Role : std::uint8_t {
  evaluator,
  /// A helper of the evaluator for calls, allocation, lookups or arithmetic. Its time belongs to
  /// the Python line.
  machinery,
  /// A function of a stripped interpreter, where machinery cannot be told from a built-in function.
  unnamed,
  /// A built-in function, or code in another file.
  program,
  c_library,
  /// Code that has no file.
  generated,
};

bool is_machinery(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>({"Py",
                                                              "_Py",
                                                              "_TAIL_CALL_",
                                                              "pymain_",
                                                              "pyrun_",
                                                              "run_mod",
                                                              "run_eval_",
                                                              "pythread_",
                                                              "thread_run",
                                                              "t_bootstrap",
                                                              "method_",
                                                              "cfunction_",
                                                              "function_",
                                                              "object_",
                                                              "slot_",
                                                              "type_",
                                                              "wrap",
                                                              "call_",
                                                              "_call_",
                                                              "do_call_",
                                                              "vectorcall",
                                                              "callmethod",
                                                              "property_",
                                                              "super_",
                                                              "do_super_",
                                                              "gen_",
                                                              "async_gen_",
                                                              "coro_",
                                                              "frame_",
                                                              "_frame_",
                                                              "clear_thread_frame",
                                                              "init_frame",
                                                              "initialize_locals",
                                                              "func_",
                                                              "cell_",
                                                              "take_gil",
                                                              "drop_gil",
                                                              "eval_frame_",
                                                              "binary_",
                                                              "ternary_op",
                                                              "do_richcompare",
                                                              "long_",
                                                              "_long_",
                                                              "x_add",
                                                              "x_sub",
                                                              "x_mul",
                                                              "x_divrem",
                                                              "k_mul",
                                                              "l_mod",
                                                              "l_divmod",
                                                              "fast_mod",
                                                              "inplace_",
                                                              "float_",
                                                              "lookdict",
                                                              "unicodekeys_",
                                                              "insertdict",
                                                              "insert_",
                                                              "dict_subscript",
                                                              "dict_ass_",
                                                              "dictiter_",
                                                              "find_name_in_mro",
                                                              "range",
                                                              "tupleiter_",
                                                              "tuplesubscript",
                                                              "tuple_",
                                                              "listiter_",
                                                              "list_subscript",
                                                              "list_ass_",
                                                              "list_resize",
                                                              "pymalloc_",
                                                              "allocate_from_",
                                                              "gc_alloc",
                                                              "new_keys_",
                                                              "subtype_",
                                                              "builtin_exec",
                                                              "builtin___build_class__"});
  return name.find("dealloc") != std::string_view::npos ||
         std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

Role role_of(const Function* function, std::string_view interpreter) {
  if (function == nullptr) return Role::generated;
  const std::string_view library = file_name(function->library);
  // The sampler's hooks lie between the interpreter and its own allocator, whose time they would
  // get.
  if (library == native::kHeapSamplerLibrary) return Role::machinery;
  if (library != interpreter)
    return library.starts_with("libc.so") || library.starts_with("libpthread") ||
                   library.starts_with("ld-musl")
               ? Role::c_library
               : Role::program;
  if (function->name.starts_with("_PyEval_EvalFrameDefault")) return Role::evaluator;
  if (function->name.starts_with(interpreter)) return Role::unnamed;
  return function->name == "main" || function->name == "_start" ||
                 function->name.ends_with("@plt") || is_machinery(function->name)
             ? Role::machinery
             : Role::program;
}

/// Returns the index of each run's machine frame, or the number of frames if that was not unwound.
std::vector<std::size_t> places_by_anchor(const PythonStack& python,
                                          const native::UnwoundStack& machine) {
  std::vector<std::size_t> places;
  std::size_t place = 0;
  for (const FrameRun& run : python.runs) {
    while (place + 1 < machine.frames.size() &&
           machine.frames[place + 1].stack_pointer <= run.anchor)
      ++place;
    places.push_back(place + 1 < machine.frames.size() ? place : machine.frames.size());
  }
  return places;
}

/// Returns the index of each run's machine frame before 3.11, when each evaluator runs one frame.
/// The result is empty if the numbers of evaluators and runs differ.
std::vector<std::size_t> places_by_count(const PythonStack& python, const std::vector<Role>& roles,
                                         bool truncated) {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (roles[i] == Role::evaluator) places.push_back(i);
  }
  // The innermost evaluator may not have entered its frame yet, or may have left it.
  if (!truncated && places.size() == python.runs.size() + 1) places.erase(places.begin());
  if (truncated && places.size() < python.runs.size())
    places.resize(python.runs.size(), roles.size());
  if (places.size() != python.runs.size()) places.clear();
  return places;
}

/// Appends what a reader should see of the machine frames from `first` up to `last`.
void append_machine_frames(const native::UnwoundStack& machine, const std::vector<Role>& roles,
                           std::size_t first, std::size_t last, native::SplicedStack& spliced) {
  // Python reaches a method or a generator through one or two functions that have no name in a
  // stripped build. More of them are a built-in function that calls back, as `sorted` does.
  constexpr std::ptrdiff_t kFewestOfBuiltIn = 3;
  const auto between =
      std::span(roles).subspan(std::min(first, last), last - std::min(first, last));
  bool shows_built_in = first > 0 && std::ranges::count(between, Role::unnamed) >= kFewestOfBuiltIn;
  for (std::size_t i = first; i < last; ++i) {
    // With -X perf, a generated trampoline calls each evaluator.
    const bool is_trampoline =
        roles[i] == Role::generated && (i == first || roles[i - 1] == Role::evaluator) && i > 0;
    // One unnamed frame stands for the C code through which Python called something else.
    const bool leads_on = roles[i] == Role::unnamed && (std::exchange(shows_built_in, false) ||
                                                        (i > 0 && roles[i - 1] == Role::program));
    const bool is_shown = roles[i] == Role::program || roles[i] == Role::c_library || leads_on ||
                          (roles[i] == Role::generated && !is_trampoline);
    if (is_shown) spliced.frames.push_back({machine.frames[i].address});
  }
}

}  // namespace

void interleave(const PythonStack& python, int minor, const std::string& interpreter_path,
                const native::UnwoundStack& machine, native::SplicedStack& spliced) {
  std::vector<Role> roles;
  for (const native::WalkedFrame& frame : machine.frames)
    roles.push_back(role_of(machine.code.function_at(frame.address), file_name(interpreter_path)));
  spliced.thread_name = python.thread_name;

  std::vector<std::size_t> places = minor >= 11 ? places_by_anchor(python, machine)
                                                : places_by_count(python, roles, machine.truncated);
  spliced.lacks_script_frames = !python.is_whole || (places.empty() && !python.runs.empty());
  if (places.empty()) {
    for (const native::WalkedFrame& frame : machine.frames)
      spliced.frames.push_back({frame.address});
    return;
  }

  std::size_t next = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    append_machine_frames(machine, roles, next, places[i], spliced);
    next = std::max(next, std::min(places[i] + 1, roles.size()));
    for (const PythonFrame& frame : python.runs[i].frames)
      spliced.frames.push_back({.function = &frame.code->function, .line = frame.line(minor)});
  }
  // Outside the outermost Python frame, only a program that embeds Python has anything to show.
  for (; next < roles.size() && python.is_whole; ++next) {
    if (roles[next] == Role::program) spliced.frames.push_back({machine.frames[next].address});
  }
  spliced.truncated = !python.is_whole || places.back() == roles.size();
}

}  // namespace stackwire::runtimes::cpython
