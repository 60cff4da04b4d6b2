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

/// Returns the message of the exception being handled. It allocates nothing, and the text lives as
/// long as the exception. It accepts any type, because an embedder's callback can throw anything.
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
