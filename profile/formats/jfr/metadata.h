#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "profile/formats/jfr/cursor.h"

namespace stackwire::jfr {

/// An event, a constant, or a primitive such as `long`.
struct Type {
  struct Field {
    std::string name;
    std::uint64_t type = 0;
    /// Whether the record has only the key of a constant.
    bool is_pooled = false;
    bool is_array = false;
  };

  std::string name;
  std::vector<Field> fields;
};

/// By id.
using Types = std::map<std::uint64_t, Type>;

/// Reads the event in which a chunk describes its types, from after its type's id. Throws `Error`.
Types read_types(Cursor event);

}  // namespace stackwire::jfr
