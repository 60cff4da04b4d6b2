#pragma once

#include <stdexcept>

namespace stackwire {

/// A failure that the user can act on. Its message is one whole line, shown as it is.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace stackwire
