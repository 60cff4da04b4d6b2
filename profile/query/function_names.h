#pragma once

#include <string>
#include <string_view>

#include "profile/model/function.h"

/// The texts by which a user names a function in a filter or a question.
namespace stackwire {

inline std::string_view shown_name(const Function& function) {
  return function.name.empty() ? kAnonymousName : function.name;
}
/// "file:line", or as much of it as is known.
std::string place_text(const Function& function);

}  // namespace stackwire
