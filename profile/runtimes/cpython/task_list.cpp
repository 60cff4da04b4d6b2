#include "profile/runtimes/cpython/task_list.h"

#include <bit>

#include "profile/native/machine/byte_reader.h"
#include "profile/runtimes/cpython/thread_states.h"

namespace stackwire::runtimes::cpython {
namespace {

/// The part of a `_PyThreadStateImpl` in which asyncio's fields are searched for.
constexpr std::uint64_t kFirstStateOffset = 256;
constexpr std::uint64_t kLastStateOffset = 1536;
/// The fields of a task that may hold its coroutine. Those of a future come before it.
constexpr std::uint64_t kFirstCoroutineField = 10;
constexpr std::uint64_t kLastCoroutineField = 20;

}  // namespace

std::uint64_t TaskList::main_interpreter(const Objects& objects) const {
  constexpr int kMostInterpreters = 1024;
  const PythonLayout& layout = objects.layout();
  std::uint64_t interpreter = objects.word(exports_.runtime + layout.runtime.interpreters_head);
  for (int left = kMostInterpreters; left > 0; --left) {
    const std::uint64_t older = objects.word(interpreter + layout.interpreter.next);
    if (older == 0) break;
    interpreter = older;
  }
  return interpreter;
}

bool TaskList::find_module(const Objects& objects) {
  if (module_ != 0) return true;
  // `sys.modules` is the dictionary of the interpreter whose first key is "sys".
  constexpr std::uint64_t kInterpreterBytesSearched = 8192;
  const std::uint64_t interpreter = modules_ == 0 ? main_interpreter(objects) : 0;
  for (std::uint64_t at = 0; interpreter != 0 && modules_ == 0 && at < kInterpreterBytesSearched;
       at += 8) {
    const std::uint64_t candidate = objects.word(interpreter + at);
    if (candidate % 8 != 0 || objects.type_of(candidate) != exports_.dict_type) continue;
    std::ignore = objects.find_item(candidate, [&](std::uint64_t key, std::uint64_t /*value*/) {
      if (objects.text(key) == "sys") modules_ = candidate;
      return true;
    });
  }
  const std::uint64_t count = objects.field(modules_, 0);
  if (modules_ == 0 || module_count_ == count) return false;
  // New modules come last, and reading each name again would be most of a search's cost.
  constexpr std::uint64_t kModulesSearchedAgain = 64;
  const std::uint64_t known = std::exchange(module_count_, count);
  std::uint64_t place = 0;
  const std::uint64_t module =
      objects.field(objects.find_item(modules_,
                                      [&](std::uint64_t key, std::uint64_t /*value*/) {
                                        return place++ + kModulesSearchedAgain >= known &&
                                               objects.text(key) == "_asyncio";
                                      }),
                    0);
  // If the module is not complete yet, the next search must find it again.
  if (module != 0) module_count_ = 0;
  if (objects.layout().minor < 14) {
    weak_set_ =
        objects.item(module, objects.layout().minor < 12 ? "_all_tasks" : "_scheduled_tasks");
    running_tasks_ = objects.item(module, "_current_tasks");
    if (weak_set_ == 0 || running_tasks_ == 0) return false;
  }
  module_ = module;
  return module_ != 0;
}

bool TaskList::list_weak_set(std::vector<native::TaskReader::Listed>& tasks) const {
  // `PySetObject` has two counts, its mask and its table. An entry is a key and its hash, which is
  // -1 once the key has been removed.
  const std::uint64_t set = objects_.attribute(weak_set_, "data");
  const std::uint64_t entries = objects_.field(set, 2) + 1;
  const std::uint64_t table_address = objects_.field(set, 3);
  if (entries > 16 * native::kMaxTasks) return false;
  const std::string table = objects_.memory().bytes(table_address, 16 * entries).value_or("");
  for (std::size_t at = 0; at < table.size() && tasks.size() < native::kMaxTasks; at += 16) {
    const auto [key, hash] = native::load<std::array<std::uint64_t, 2>>(table, at).value_or(
        std::array<std::uint64_t, 2>{});
    if (key != 0 && hash != UINT64_MAX) tasks.push_back({key, key});
  }
  return tasks.size() == objects_.field(set, 1);
}

bool TaskList::is_task(const Objects& objects, std::uint64_t object) const {
  // A subclass is known by its base, which a type has at this index after its header.
  constexpr std::uint64_t kBaseField = 30;
  constexpr int kMostBases = 4;
  std::uint64_t type = objects.type_of(object);
  for (int left = kMostBases; left > 0 && type != 0; --left) {
    constexpr std::string_view kName = "_asyncio.Task";
    if (objects.memory().bytes(objects.field(type, 1), kName.size()) == kName) return true;
    type = objects.field(type, kBaseField);
  }
  return false;
}

void TaskList::find_ring(std::uint64_t thread_state) {
  for (std::uint64_t at = kFirstStateOffset; at < kLastStateOffset; at += 8) {
    const std::uint64_t node = objects_.word(thread_state + at);
    if (node == thread_state + at || node % 8 != 0 || objects_.word(node + 8) != thread_state + at)
      continue;
    for (std::uint64_t field = kFirstCoroutineField; field < kLastCoroutineField + 4; ++field) {
      const std::uint64_t offset = objects_.layout().object.size + 8 * field;
      if (!is_task(objects_, node - offset)) continue;
      ring_offset_ = at;
      node_offset_ = offset;
      return;
    }
  }
}

bool TaskList::list_rings(std::vector<native::TaskReader::Listed>& tasks) {
  const PythonLayout& layout = objects_.layout();
  bool is_complete = true;
  std::uint64_t state = objects_.word(main_interpreter(objects_) + layout.interpreter.threads_head);
  for (std::size_t left = kMaxThreadStates; state != 0 && left > 0;
       --left, state = objects_.word(state + layout.thread.next)) {
    if (ring_offset_ == 0) find_ring(state);
    if (ring_offset_ == 0) continue;
    const std::uint64_t head = state + ring_offset_;
    std::uint64_t before = head;
    std::uint64_t node = objects_.word(head);
    for (; node != head && objects_.word(node + 8) == before && tasks.size() < native::kMaxTasks;
         before = std::exchange(node, objects_.word(node)))
      tasks.push_back({node, node - node_offset_});
    is_complete &= node == head;
  }
  return is_complete;
}

bool TaskList::list(std::vector<native::TaskReader::Listed>& tasks) {
  return objects_.layout().minor < 14 ? list_weak_set(tasks) : list_rings(tasks);
}

std::uint64_t TaskList::task_at(std::uint64_t listed) const {
  return objects_.layout().minor < 14 ? objects_.field(listed, 0) : listed;
}

std::optional<TaskList::Fields> TaskList::fields_of(std::uint64_t task) {
  if (!is_task(objects_, task)) return std::nullopt;
  const auto name_after = [&](std::uint64_t field) -> std::optional<std::string> {
    const std::uint64_t name = objects_.field(task, field + 1);
    // From 3.12, a task keeps only its number until something asks for its name.
    if (const auto number = objects_.small_integer(name)) return "Task-" + std::to_string(*number);
    return objects_.type_name(name) == "str" ? objects_.text(name) : std::nullopt;
  };
  for (std::uint64_t i = kFirstCoroutineField; coroutine_field_ == 0 && i < kLastCoroutineField;
       ++i) {
    if (objects_.type_of(objects_.field(task, i)) == exports_.coroutine_type && name_after(i))
      coroutine_field_ = i;
  }
  if (coroutine_field_ == 0) return std::nullopt;
  return Fields{objects_.field(task, coroutine_field_ - 1), objects_.field(task, coroutine_field_),
                name_after(coroutine_field_).value_or("Task")};
}

std::string TaskList::name_if_run(std::uint64_t task, std::uint64_t frame) {
  std::optional<Fields> fields = fields_of(task);
  if (!fields) return "";
  const std::uint64_t place = fields->coroutine + objects_.layout().generator.frame;
  const bool is_run = (objects_.layout().minor < 11 ? objects_.word(place) : place) == frame;
  return is_run ? std::move(fields->name) : "";
}

std::string TaskList::name_of_running(std::uint64_t thread_state, std::uint64_t frame) {
  const bool is_in_state = objects_.layout().minor >= 14;
  // Other libraries run coroutines too, and for those every search would be in vain.
  if ((is_in_state ? running_offset_ : module_) == 0 && std::has_single_bit(++searches_)) {
    const Objects cached = objects_.cached();
    if (!is_in_state) find_module(cached);
    for (std::uint64_t at = kFirstStateOffset; is_in_state && at < kLastStateOffset; at += 8) {
      const std::uint64_t task = cached.word(thread_state + at);
      if (is_task(cached, task) && !name_if_run(task, frame).empty()) running_offset_ = at;
    }
  }
  if (running_offset_ != 0)
    return name_if_run(objects_.word(thread_state + running_offset_), frame);
  std::string name;
  if (module_ == 0) return name;
  std::ignore = objects_.find_item(running_tasks_, [&](std::uint64_t loop, std::uint64_t task) {
    if (loop != 0) name = name_if_run(objects_.word(task), frame);
    return !name.empty();
  });
  return name;
}

}  // namespace stackwire::runtimes::cpython
