#pragma once

#include "profile/native/machine/page_cache.h"
#include "profile/native/splice/script_reader.h"

namespace stackwire::runtimes::ruby {

using Pages = native::PageCache;
inline constexpr std::size_t kPageBytes = 512;

/// The low bits of an object's flags, as in include/ruby/internal/value_type.h.
enum class ValueType : std::uint8_t {
  none = 0,
  klass = 2,
  module = 3,
  string = 5,
  array = 7,
  data = 12,
  memo = 26
};

/// Returns `none` for a value that is not a pointer to an object.
ValueType type_of(const Pages& pages, std::uint64_t value);

/// Reads the strings, symbols and class names of one process.
class Objects {
 public:
  /// `version` is 31 for Ruby 3.1.
  Objects(int version, const native::LoadedBinary& binary)
      : version_(version), end_of_data_(binary.zeroed_data.start) {}

  /// Searches for the table of symbols. Returns false while Ruby has not made it.
  bool find_symbols(const Pages& pages);

  /// The next four functions return an empty string for anything that they cannot read.
  [[nodiscard]] std::string string_at(const Pages& pages, std::uint64_t string) const;
  [[nodiscard]] std::string name_of_id(const Pages& pages, std::uint64_t id) const;
  [[nodiscard]] std::string name_of_class(const Pages& pages, std::uint64_t klass) const;
  /// A script's path is a string, or an array of the path as it was given and the full one.
  [[nodiscard]] std::string path_at(const Pages& pages, std::uint64_t path) const;

 private:
  [[nodiscard]] std::string name_in_variable_table(const Pages& pages, std::uint64_t table) const;

  int version_;
  std::uint64_t end_of_data_;
  /// The address of the variable that holds the symbols' names.
  std::uint64_t symbols_ = 0;
};

}  // namespace stackwire::runtimes::ruby
