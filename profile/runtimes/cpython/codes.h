#pragma once

#include <array>
#include <unordered_map>

#include "profile/model/function.h"
#include "profile/runtimes/cpython/objects.h"

namespace stackwire::runtimes::cpython {

struct Code {
  Function function;
  std::string line_table;
  /// These words distinguish it from a later code object at the same address.
  std::array<std::uint64_t, 4> identity{};
  bool is_coroutine = false;

  /// Whether it is this function or method of this file. Before 3.11, names have no class.
  [[nodiscard]] bool is(std::string_view file, std::string_view name) const {
    const std::string_view own = function.name;
    return function.url.ends_with(file) && own.substr(own.rfind('.') + 1) == name;
  }
};

struct PythonFrame {
  std::shared_ptr<const Code> code;
  /// The offset of the current instruction, in bytes.
  std::int64_t offset = 0;

  [[nodiscard]] std::uint32_t line(int minor) const;
};

/// Reads code objects, and remembers them.
class Codes {
 public:
  /// `code_type` is the address of `PyCode_Type`.
  Codes(Objects objects, std::uint64_t code_type)
      : objects_(std::move(objects)), code_type_(code_type) {}

  /// Returns the code and the instruction of the frame at this address, or nothing if it points to
  /// no code object.
  std::optional<PythonFrame> frame_at(std::uint64_t frame, const Pages& pages);

 private:
  std::shared_ptr<const Code> at(std::uint64_t address, const Pages& pages);

  Objects objects_;
  std::uint64_t code_type_;
  std::unordered_map<std::uint64_t, std::shared_ptr<const Code>> codes_;
};

}  // namespace stackwire::runtimes::cpython
