#include "profile/formats/to_samples/headings.h"

#include "profile/base/scanning.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kDotnetWallTime{
    "dotnet_wall_time",
    "dotnet-trace also samples waiting threads, so these times are wall-clock time, not CPU time. "
    "Samples in managed code have the VM tag CPU_TIME."};

}  // namespace

bool read_java_thread(std::string_view name, ThreadIdentity& identity) {
  if (!take_prefix(name, "[") || !take_suffix(name, "]")) return false;
  const std::size_t key = name.rfind("tid=");
  if (key == std::string_view::npos) return false;
  const auto tid = parse_number<std::uint64_t>(name.substr(key + 4));
  name = name.substr(0, key);
  if (!tid || !(name.empty() || take_suffix(name, " "))) return false;
  identity.tid = tid;
  identity.thread_name = name;
  return true;
}

bool is_dotnet_marker(std::string_view name) {
  return name == "CPU_TIME" || name == "UNMANAGED_CODE_TIME" || name == "BLOCKED_TIME" ||
         name == "AWAIT_TIME";
}

bool read_dotnet_heading(std::string_view name, ThreadIdentity& identity) {
  if (name == "Threads" || name == "(Non-Activities)" || name == "(Activities)") return true;
  if (take_prefix(name, "Thread (")) {
    identity.tid = parse_number<std::uint64_t>(take_until(name, ')'));
    if (take_prefix(name, " (") && take_suffix(name, ")")) identity.thread_name = name;
    return identity.tid.has_value();
  }
  if (!take_prefix(name, "Process64 ") && !take_prefix(name, "Process32 ")) return false;
  name = name.substr(0, name.find(" Args:"));
  const std::size_t open = name.rfind(" (");
  if (open == std::string_view::npos || !take_suffix(name, ")")) return false;
  identity.pid = parse_number<std::int64_t>(name.substr(open + 2));
  identity.process_name = name.substr(0, open);
  return true;
}

void note_dotnet_waits(ProfileBuilder& builder) { builder.warn(kDotnetWallTime()); }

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
  const bool is_label =
      name == kTruncatedFunction.name || name == kNoStackFunction.name || name == "(program)";
  return is_label ? FunctionKind::label : usual;
}

}  // namespace stackwire
