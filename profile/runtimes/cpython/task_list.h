#pragma once

#include "profile/native/splice/task_reader.h"
#include "profile/runtimes/cpython/objects.h"

namespace stackwire::runtimes::cpython {

/// The addresses of the variables that CPython exports and the readers need.
struct PythonExports {
  std::uint64_t runtime = 0;
  std::uint64_t code_type = 0;
  std::uint64_t dict_type = 0;
  std::uint64_t coroutine_type = 0;
  std::uint64_t generator_type = 0;
  std::uint64_t async_generator_type = 0;
};

/// Finds the tasks of Modules/_asynciomodule.c in the main interpreter. The fields of a task and of
/// a thread's state move even between patch releases, so they are found by what they point to.
class TaskList {
 public:
  TaskList(Objects objects, const PythonExports& exports)
      : objects_(std::move(objects)), exports_(exports) {}

  /// Whether the program has imported asyncio.
  bool is_imported() { return find_module(objects_); }
  /// Implements `TaskReader::list`. `fields_of` takes the addresses that it returns.
  bool list(std::vector<native::TaskReader::Listed>& tasks);
  [[nodiscard]] std::uint64_t task_at(std::uint64_t listed) const;

  struct Fields {
    /// The future that it awaits, or 0.
    std::uint64_t future = 0;
    std::uint64_t coroutine = 0;
    std::string name;
  };
  /// Returns nothing unless the object is a task.
  std::optional<Fields> fields_of(std::uint64_t task);

  /// Returns the name of the task that a thread runs, given the frame of its outermost coroutine.
  /// The result is empty if that is not a task's.
  std::string name_of_running(std::uint64_t thread_state, std::uint64_t frame);

 private:
  bool find_module(const Objects& objects);
  [[nodiscard]] std::uint64_t main_interpreter(const Objects& objects) const;
  bool list_weak_set(std::vector<native::TaskReader::Listed>& tasks) const;
  bool list_rings(std::vector<native::TaskReader::Listed>& tasks);
  void find_ring(std::uint64_t thread_state);
  [[nodiscard]] bool is_task(const Objects& objects, std::uint64_t object) const;
  std::string name_if_run(std::uint64_t task, std::uint64_t frame);

  Objects objects_;
  PythonExports exports_;
  /// `sys.modules`, its size when it was last searched, and the dictionary of `_asyncio`.
  std::uint64_t modules_ = 0;
  std::uint64_t module_count_ = 0;
  std::uint64_t module_ = 0;
  /// Up to 3.13: the `WeakSet` of all tasks, and the dictionary of those that run.
  std::uint64_t weak_set_ = 0;
  std::uint64_t running_tasks_ = 0;
  /// From 3.14: where a thread's state has its ring of tasks and the one that runs, and where a
  /// task has its node of the ring. Each is 0 until it has been found.
  std::uint64_t ring_offset_ = 0;
  std::uint64_t running_offset_ = 0;
  std::uint64_t node_offset_ = 0;
  /// The index of a task's coroutine among its fields, or 0.
  std::uint64_t coroutine_field_ = 0;
  /// How often a coroutine has run before it was known where to look for its task.
  std::uint64_t searches_ = 0;
};

}  // namespace stackwire::runtimes::cpython
