#include "profile/formats/reading/parsing.h"

namespace stackwire {

bool read_heading(std::string_view name, ThreadIdentity& identity) {
  if (take_prefix(name, "process ")) {
    const std::size_t colon = name.find(":\"");
    const auto pid = parse_number<std::int64_t>(name.substr(0, colon));
    if (!pid || colon == std::string_view::npos || !take_suffix(name, "\"")) return false;
    identity.pid = pid;
    identity.process_name = name.substr(std::min(colon + 2, name.size()));
    return true;
  }
  if (!take_prefix(name, "thread (")) return false;
  const int base = take_prefix(name, "0x") ? 16 : 10;
  const std::size_t close = name.find(')');
  const auto tid = parse_number<std::uint64_t>(name.substr(0, close), base);
  if (!tid || close == std::string_view::npos) return false;
  name.remove_prefix(close + 1);
  if (!name.empty() && !take_prefix(name, ": ")) return false;
  identity.tid = tid;
  if (!name.empty()) identity.thread_name = name;
  return true;
}

FunctionKind implied_kind(std::string_view name, FunctionKind usual) {
  if (name == kGarbageCollectorName) return FunctionKind::gc;
  return name == kTruncatedFunction.name || name == "(program)" ? FunctionKind::label : usual;
}

}  // namespace stackwire
