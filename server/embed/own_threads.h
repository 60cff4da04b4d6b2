#pragma once

#include <functional>
#include <string_view>

namespace stackwire::embed {

/// By this name, the library's threads are told from the program's.
inline constexpr std::string_view kOwnThreadName = "stackwire/lib";

/// Runs `work` on a thread that has that name and takes none of the program's signals. Every thread
/// that it starts inherits both. Waits for it, and throws what it throws.
void run_on_own_thread(const std::function<void()>& work);

}  // namespace stackwire::embed
