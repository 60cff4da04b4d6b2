#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace stackwire::testing {

/// Writes one chunk of a Java flight recording. Every event is of one thread, a tick is a
/// nanosecond, and events lie a second apart.
class JfrWriter {
 public:
  struct Frame {
    std::string holder;
    std::string name;
    std::string descriptor = "()V";
  };
  /// The key of a stack trace. 0 is none.
  enum class Stack : std::uint64_t {};
  using Fields = std::vector<std::pair<std::string, std::variant<std::uint64_t, std::string>>>;

  Stack stack(const std::vector<Frame>& innermost_first);
  /// The first event of a type defines its fields.
  void event(const std::string& type, Stack stack, const Fields& fields = {});
  void execution_sample(Stack stack, const std::string& state = "STATE_RUNNABLE");
  void setting(const std::string& type, const std::string& name, const std::string& value);

  [[nodiscard]] std::string bytes() const;

 private:
  struct Field {
    std::string name;
    std::uint64_t type = 0;
    bool is_pooled = false;
    bool is_array = false;
  };
  struct Type {
    std::string name;
    std::vector<Field> fields;
  };

  static std::vector<Type> basic_types();
  std::uint64_t id_of(const std::string& type);
  [[nodiscard]] std::string metadata() const;

  /// A type's id is its index.
  std::vector<Type> types_ = basic_types();
  std::vector<std::string> stacks_;
  std::vector<std::string> methods_;
  std::string events_;
  std::uint64_t ticks_ = 0;
};

}  // namespace stackwire::testing
