#include "profile/runtimes/cpython/variables.h"

#include <algorithm>

namespace stackwire::runtimes::cpython {
namespace {

/// Returns the tuple of the names of a frame's variables.
std::uint64_t variable_names(const Objects& objects, std::uint64_t frame) {
  const PythonLayout& layout = objects.layout();
  const std::uint64_t code = objects.word(frame + layout.frame.executable) / 8 * 8;
  return objects.word(code + layout.code.localsplusnames);
}

}  // namespace

std::uint64_t variable_of(const Objects& objects, std::uint64_t frame, std::uint64_t index) {
  const std::uint64_t value = slot_of(objects, frame, index);
  return objects.type_name(value) == "cell" ? objects.field(value, 0) : value;
}

std::uint64_t variable_count(const Objects& objects, std::uint64_t frame) {
  constexpr std::uint64_t kMostVariables = 256;
  return std::min(objects.field(variable_names(objects, frame), 0), kMostVariables);
}

std::string name_in_frame(const Objects& objects, std::uint64_t frame, std::uint64_t object) {
  const std::uint64_t names = variable_names(objects, frame);
  const auto variable_name = [&](std::uint64_t index) {
    // A tuple has its size, from 3.14 its hash, and then its items.
    const std::uint64_t first = objects.layout().minor >= 14 ? 2 : 1;
    return objects.text(objects.field(names, first + index)).value_or("");
  };
  std::string key_name;
  const auto is_wanted = [&](std::uint64_t key, std::uint64_t value_address) {
    if (objects.word(value_address) != object) return false;
    key_name = objects.text(key).value_or("");
    return true;
  };
  const std::uint64_t count = variable_count(objects, frame);
  for (std::uint64_t i = 0; i < count; ++i) {
    if (variable_of(objects, frame, i) == object) return variable_name(i);
  }
  if (objects.find_item(objects.word(frame + objects.layout().frame.globals), is_wanted) != 0)
    return key_name;
  // An object that has a lock is nearly always `self` or another early argument.
  constexpr std::uint64_t kVariablesSearched = 8;
  for (std::uint64_t i = 0; i < std::min(count, kVariablesSearched); ++i) {
    if (objects.find_attribute(variable_of(objects, frame, i), is_wanted) != 0)
      return variable_name(i) + '.' + key_name;
  }
  return "";
}

}  // namespace stackwire::runtimes::cpython
