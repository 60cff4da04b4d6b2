#pragma once

#include "profile/base/time.h"
#include "profile/model/function.h"

/// How reports and diffs alike spell a time and a function.
namespace stackwire {

std::string milliseconds_text(Duration time);
/// "name  file:line", safe to print.
std::string function_text(const Function& function);
/// The keys that say which function a JSON object is about.
std::string function_json_fields(const Function& function);

}  // namespace stackwire
