#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stackwire::jfr {

/// Reads the numbers and strings of a chunk. Each method throws `Error` where the bytes run out.
/// The format has no specification but the JDK's own reader, in jdk.jfr.internal.consumer.
class Cursor {
 public:
  /// A string's bytes, or the key under which the chunk's pool of strings has it.
  struct Text {
    std::string text;
    std::uint64_t pool_key = 0;
    bool is_pooled = false;
  };

  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(std::uint64_t count);
  std::uint64_t big_endian(std::size_t size);
  /// Reads an integer with seven bits in each byte, lowest first. A ninth byte has eight bits.
  std::uint64_t varint();
  /// Reads the length of a list, and checks that at least one byte remains for each element.
  std::uint64_t count();
  Text text();

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace stackwire::jfr
