#include "profile/runtimes/v8/functions.h"

#include <algorithm>

#include "profile/base/url.h"

namespace stackwire::runtimes {
namespace {

/// The functions of a script with more characters than this have no lines.
constexpr std::size_t kMaxV8Source = std::size_t{64} << 20;
/// What a remembered object costs beside its text and tables.
constexpr std::size_t kV8EntryBytes = 384;

// Fields that no version describes, and that all have in the same place: src/objects/*.tq.
constexpr int kV8ScriptLineOffset = 24;
constexpr int kV8ScriptColumnOffset = 32;
constexpr int kV8ScriptId = 64;
constexpr int kV8SharedInfoData = 8;
constexpr int kV8InterpreterDataBytecode = 8;
constexpr int kV8ScopeLocalCount = 24;
/// The types of JSFunction follow one another: class constructors, and those of typed arrays.
constexpr int kV8FunctionTypes = 17;

/// Returns the line and the column of an offset, counted from 0.
std::optional<std::pair<std::int32_t, std::int32_t>> place_in(const V8Script* script,
                                                              std::int32_t offset) {
  if (script == nullptr || !script->line_starts || offset < 0) return std::nullopt;
  const std::vector<std::int32_t>& starts = *script->line_starts;
  const auto line = std::ranges::upper_bound(starts, offset) - starts.begin();
  const std::int64_t column =
      line == 0 ? std::int64_t{offset} + script->first_column : offset - starts[line - 1];
  const auto bounded = [](std::int64_t number) {
    return static_cast<std::int32_t>(std::clamp<std::int64_t>(number, 0, INT32_MAX - 1));
  };
  return std::pair(bounded(line + script->first_line), bounded(column));
}

}  // namespace

JitCall V8Function::call_at(std::int32_t offset) const {
  const auto place = place_in(script.get(), offset);
  if (!place) return {function};
  return {function, static_cast<std::uint32_t>(place->first + 1),
          static_cast<std::uint32_t>(place->second + 1)};
}

void V8Functions::forget() {
  scripts_.clear();
  functions_.clear();
  bytecodes_.clear();
  bytes_held_ = 0;
}

V8Object V8Functions::script_of(const V8Object& shared_info) {
  const V8Layout& layout = heap_.layout();
  const V8Object found = heap_.object(shared_info.field(layout.shared_info_script));
  // In V8 11, a function that the debugger or code coverage has touched has a DebugInfo there.
  constexpr int kDebugInfoScript = 24;
  return found.type == layout.types.debug_info ? heap_.object(found.field(kDebugInfoScript))
                                               : found;
}

std::shared_ptr<const V8Script> V8Functions::read_script(const V8Object& script) {
  const std::pair key(script.pointer, script.field(kV8ScriptId));
  if (const auto known = scripts_.find(key); known != scripts_.end()) return known->second;
  const V8Layout& layout = heap_.layout();
  const std::uint64_t moved_before = heap_.moved_strings();
  auto read = std::make_shared<V8Script>();
  // As in V8's stack traces, a `//# sourceURL` comment makes the script a file of its own.
  read->url = file_url(heap_.name(script.field(layout.script_source_url)).value_or(""));
  if (read->url.empty()) {
    // A CommonJS module is named by its path, and an ES module by its URL.
    read->url = file_url(heap_.name(script.field(layout.script_name)).value_or(""));
    read->first_line = v8_integer(script.field(kV8ScriptLineOffset)).value_or(0);
    read->first_column = v8_integer(script.field(kV8ScriptColumnOffset)).value_or(0);
  }
  // V8 has a table of line ends only after something has asked it for a line.
  const auto source = heap_.text(script.field(layout.script_source), kMaxV8Source);
  if (source && source->size() < kMaxV8Source) read->line_starts = script_line_starts(*source);

  // The collector may have moved the name or the source meanwhile. Then the next sample reads them
  // again.
  if (heap_.moved_strings() != moved_before) return nullptr;
  const V8Object again = heap_.object(script.pointer);
  for (const int field : {layout.script_name, layout.script_source, layout.script_source_url}) {
    if (again.field(field) != script.field(field)) return nullptr;
  }
  bytes_held_ += kV8EntryBytes + read->url.size() +
                 (read->line_starts ? read->line_starts->size() * sizeof(std::int32_t) : 0);
  return scripts_[key] = std::move(read);
}

std::optional<std::pair<std::string, std::int32_t>> V8Functions::read_scope(const V8Object& scope) {
  // src/objects/scope-info.tq: after the header come the names of the locals, or one hash table of
  // them if they are many, and a word about each. Then come the function's name, its slot, and the
  // name that V8 has inferred for it. The function's range follows those in V8 11 and 12.4, and
  // ends the header in later versions.
  constexpr std::int64_t kMostNamesInPlace = 74;
  constexpr int kHeaderWordsWithoutRange = 3;
  const std::int64_t locals = v8_integer(scope.field(kV8ScopeLocalCount)).value_or(-1);
  if (locals < 0) return std::nullopt;
  const int header = heap_.layout().scope_first_local;
  const std::int64_t name_at = 1 + header + (locals <= kMostNamesInPlace ? locals : 1) + locals;
  std::array<std::uint64_t, 4> words{};
  const native::ProcessMemory::Part part{scope.address_of(8 * name_at),
                                         {reinterpret_cast<char*>(words.data()), sizeof words}};
  if (heap_.memory().read({&part, 1}) == 0) return std::nullopt;

  // The top level of a script or a module has no inferred name, and starts at its first character.
  const bool is_function = is_v8_pointer(words[2]);
  if (!is_function) return std::pair(std::string(), 0);
  std::string name = heap_.name(words[0]).value_or("");
  if (name.empty()) name = heap_.name(words[2]).value_or("");
  const std::uint64_t start =
      header == kHeaderWordsWithoutRange ? words[3] : scope.field(kV8ScopeLocalCount + 8);
  return std::pair(std::move(name), v8_integer(start).value_or(-1));
}

std::optional<V8Function> V8Functions::of_shared_info(std::uint64_t pointer) {
  const V8Layout& layout = heap_.layout();
  V8Object info = heap_.object(pointer);
  if (info.type == layout.types.shared_info_wrapper) info = heap_.object(info.field(8));
  if (info.type != layout.types.shared_info) return std::nullopt;
  V8Function found;
  if (const V8Object script = script_of(info); script.type == layout.types.script) {
    found.script = read_script(script);
    if (!found.script) return std::nullopt;
  }
  const std::uint64_t name_or_scope = info.field(layout.shared_info_name);
  const std::tuple key(info.pointer, name_or_scope, found.script.get());
  if (const auto known = functions_.find(key); known != functions_.end()) return known->second;

  const std::uint64_t moved_before = heap_.moved_strings();
  Function function{.kind = found.script ? FunctionKind::script : FunctionKind::native};
  if (found.script) {
    // A function that has run has its scope.
    const V8Object scope = heap_.object(name_or_scope);
    const auto named = scope.type == layout.types.scope_info ? read_scope(scope) : std::nullopt;
    if (!named) return std::nullopt;
    function.name = named->first;
    function.url = found.script->url;
    if (const auto start = place_in(found.script.get(), named->second))
      std::tie(function.line, function.column) = *start;
  } else {
    function.name = heap_.name(name_or_scope).value_or("");
  }
  if (heap_.moved_strings() != moved_before) return std::nullopt;
  bytes_held_ += kV8EntryBytes + function.name.size() + function.url.size();
  found.function = std::make_shared<const Function>(std::move(function));
  return functions_[key] = std::move(found);
}

std::optional<V8Function> V8Functions::of_closure(std::uint64_t pointer) {
  const V8Layout& layout = heap_.layout();
  const V8Object closure = heap_.object(pointer);
  const int rank = closure.type - layout.types.function;
  if (rank < 0 || rank >= kV8FunctionTypes) return std::nullopt;
  return of_shared_info(closure.field(layout.function_shared_info));
}

bool V8Functions::has_bytecode(const V8Object& shared_info, std::uint64_t bytecode) {
  const V8Layout& layout = heap_.layout();
  if (shared_info.type != layout.types.shared_info) return false;
  // Baseline code may stand between the two, and with --interpreted-frames-native-stack, the data
  // of the function's own copy of the interpreter.
  std::uint64_t data = shared_info.field(kV8SharedInfoData);
  for (int step = 0; step < 2 && data != bytecode; ++step) {
    const V8Object between = heap_.object(data);
    if (between.type == layout.types.code) data = between.field(layout.code_deoptimization);
    if (between.type == layout.types.interpreter_data)
      data = between.field(kV8InterpreterDataBytecode);
  }
  return data == bytecode;
}

std::uint64_t V8Functions::owner_of(std::uint64_t bytecode, std::uint64_t lead) {
  const V8Layout& layout = heap_.layout();
  const V8Object object = heap_.object(lead);
  // A closure that the collector has moved loses its map, but its other fields stay for a while.
  // A feedback vector has its function at 16, 24 or 32, by version.
  const bool is_vector = object.type == layout.types.feedback_vector;
  const int last = is_vector ? 32 : layout.function_shared_info;
  for (int offset = is_vector ? 16 : last; offset <= last; offset += 8) {
    if (has_bytecode(heap_.object(object.field(offset)), bytecode)) return object.field(offset);
  }
  return 0;
}

std::shared_ptr<const V8Bytecode> V8Functions::of_bytecode(const V8Object& bytecode,
                                                           std::span<const std::uint64_t> leads) {
  if (bytecode.type != heap_.layout().types.bytecode) return nullptr;
  const std::array identity = {bytecode.field(8), bytecode.field(16), bytecode.field(24),
                               bytecode.field(32)};
  const auto known = bytecodes_.find(bytecode.pointer);
  if (known != bytecodes_.end() && known->second->identity == identity) return known->second;

  for (const std::uint64_t lead : leads) {
    std::optional<V8Function> owner = of_shared_info(owner_of(bytecode.pointer, lead));
    if (!owner) continue;
    const std::string table =
        heap_.byte_array(bytecode.field(heap_.layout().bytecode_positions)).value_or("");
    bytes_held_ += kV8EntryBytes + table.size() * 8;
    return bytecodes_[bytecode.pointer] = std::make_shared<const V8Bytecode>(
               V8Bytecode{std::move(*owner), V8PositionTable(table, heap_.layout()), identity});
  }
  return nullptr;
}

}  // namespace stackwire::runtimes
