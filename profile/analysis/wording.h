#pragma once

#include "profile/model/frame.h"
#include "profile/model/time.h"

/// How reports and diffs alike spell a time and a function.
namespace stackwire {

std::string milliseconds_text(Duration time);
/// "name  file:line", safe to print.
std::string function_text(const Frame& frame);
/// The keys that say which function a JSON object is about.
std::string frame_json_fields(const Frame& frame);

}  // namespace stackwire
