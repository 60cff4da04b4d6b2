#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "profile/model/function.h"
#include "profile/runtimes/cpython/objects.h"

namespace stackwire::runtimes::cpython {

struct Code {
  Function function;
  std::string line_table;
  /// What tells it from a later code object at the same address.
  std::array<std::uint64_t, 4> identity{};
};

struct PythonFrame {
  std::shared_ptr<const Code> code;
  /// Of the present instruction, in bytes.
  std::int64_t offset = 0;
};

/// The frames that one call of `_PyEval_EvalFrameDefault` runs, innermost first.
struct FrameRun {
  std::vector<PythonFrame> frames;
  /// An address in that call's part of the machine stack. Versions before 3.11 give none.
  std::uint64_t anchor = 0;
};

struct PythonStack {
  /// Innermost first.
  std::vector<FrameRun> runs;
  /// False if the chain of frames was being changed, or is longer than `kMaxPythonFrames`.
  bool is_whole = true;
  std::uint64_t interpreter = 0;
  std::string thread_name;
};

inline constexpr std::size_t kMaxPythonFrames = 8192;

/// Reads the frames of threads that stand still. It remembers code objects and thread states.
class FrameReader {
 public:
  /// `runtime` and `code_type` are the addresses of `_PyRuntime` and `PyCode_Type`.
  FrameReader(Objects objects, std::uint64_t runtime, std::uint64_t code_type)
      : objects_(std::move(objects)), runtime_(runtime), code_type_(code_type) {}

  [[nodiscard]] bool has_interpreter() const {
    return objects_.word(runtime_ + objects_.layout().runtime.interpreters_head) != 0;
  }

  /// Nothing if Python does not know the thread.
  std::optional<PythonStack> read(std::int32_t tid);

 private:
  struct KnownThread {
    std::uint64_t state = 0;
    /// The pages that its last stack lay in.
    std::vector<std::uint64_t> pages;
    std::string name;
    std::uint32_t reads = 0;
  };

  class Pages;

  KnownThread* find_thread(std::int32_t tid);
  /// Gives the address of the outermost frame.
  std::uint64_t walk(std::uint64_t thread_state, Pages& pages, PythonStack& stack);
  std::shared_ptr<const Code> code_at(std::uint64_t address, Pages& pages);

  Objects objects_;
  std::uint64_t runtime_;
  std::uint64_t code_type_;
  std::map<std::int32_t, KnownThread> threads_;
  std::unordered_map<std::uint64_t, std::shared_ptr<const Code>> codes_;
};

}  // namespace stackwire::runtimes::cpython
