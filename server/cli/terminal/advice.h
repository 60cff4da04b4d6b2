#pragma once

#include "profile/model/diagnostic.h"

namespace stackwire::cli {

/// The command line's `Wording`: a diagnostic's text, with the flag that helps if there is one.
std::string with_advice(const Diagnostic& diagnostic);

}  // namespace stackwire::cli
