#pragma once

#include <exception>
#include <new>
#include <stdexcept>

namespace stackwire {

/// A failure that the user can act on. Its message is one whole line, shown as it is.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Inside a `catch`, what to tell the user. It allocates nothing, and the text lasts as long as the
/// exception. An embedder's callback can throw a value of any type.
inline const char* current_failure() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception of an unknown type";
  }
}

}  // namespace stackwire
