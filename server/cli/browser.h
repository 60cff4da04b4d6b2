#pragma once

#include <string>

namespace stackwire::cli {

/// Shows the address in the user's browser, which outlives this process. A failure is a warning.
void open_in_browser(const std::string& url);

}  // namespace stackwire::cli
