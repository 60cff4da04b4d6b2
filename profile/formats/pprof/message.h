#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "profile/formats/pprof/fields.h"

namespace stackwire::pprof {

/// The fields of one small protobuf message. Its functions throw `protozero::exception`.
class Message {
 public:
  explicit Message(std::string_view bytes);

  /// Returns 0 if the field is absent, as in protobuf.
  [[nodiscard]] std::uint64_t operator[](Field field) const { return numbers_.at(field); }
  /// A repeated number, packed or not.
  [[nodiscard]] std::vector<std::uint64_t> numbers(Field field) const;
  [[nodiscard]] std::vector<Message> messages(Field field) const;

 private:
  std::string_view bytes_;
  std::array<std::uint64_t, mapping::kHasInlines + 1> numbers_{};
};

}  // namespace stackwire::pprof
