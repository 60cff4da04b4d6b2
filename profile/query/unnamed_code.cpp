#include "profile/query/unnamed_code.h"

#include <algorithm>
#include <map>
#include <set>

#include "profile/base/text.h"
#include "profile/model/unread_runtimes.h"
#include "profile/query/totals.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kRuntimeNotRead{
    "runtime_not_read",
    "{:.1f}% of the profile is in {}, whose functions stackwire cannot read: {}."};

/// For each stack, the runtime whose unreadable script it runs, or null.
std::vector<const UnreadRuntime*> unread_runtimes_of_stacks(const Profile& profile) {
  // A function that is unset here belongs to whatever called it.
  std::vector<std::optional<const UnreadRuntime*>> of_function;
  for (const Function& function : profile.functions) {
    const auto* const runtime =
        std::ranges::find_if(kUnreadRuntimes, [&](const UnreadRuntime& each) {
          return function.library == each.name ||
                 (!function.name.empty() &&
                  std::ranges::count(each.entry_points, function.name) > 0);
        });
    std::optional<const UnreadRuntime*>& found = of_function.emplace_back();
    if (function.kind != FunctionKind::native) continue;
    if (runtime != kUnreadRuntimes.end()) found = runtime;
    // This name has come from a perf map, so the script's functions are shown.
    if (function.library == "[jit]" && function.name != "[jit]") found = nullptr;
  }
  std::vector<const UnreadRuntime*> of_stack(profile.stacks.size());
  for (std::size_t i = 1; i < of_stack.size(); ++i) {
    of_stack[i] = of_function[index_of(profile.function_of(StackId(i)))].value_or(
        of_stack[index_of(profile[StackId(i)].caller)]);
  }
  return of_stack;
}

/// Warns of each unreadable runtime that has a tenth of the cost or more. Returns the libraries in
/// which its scripts spend their time, because symbols for those would not show the scripts either.
std::set<std::string_view> warn_of_unread_runtimes(Profile& profile, const std::vector<Cost>& self,
                                                   std::int64_t total) {
  constexpr double kNotablePercent = 10;
  const std::vector<const UnreadRuntime*> runtimes = unread_runtimes_of_stacks(profile);
  std::set<std::string_view> libraries;
  for (const UnreadRuntime& runtime : kUnreadRuntimes) {
    std::int64_t amount = 0;
    for (std::size_t i = 1; i < self.size(); ++i)
      amount += runtimes[i] == &runtime ? self[i].amount : 0;
    const double percent = 100 * static_cast<double>(amount) / static_cast<double>(total);
    if (percent < kNotablePercent) continue;
    profile.diagnostics.push_back(kRuntimeNotRead(percent, runtime.name, runtime.remedy));
    for (std::size_t i = 1; i < self.size(); ++i) {
      if (runtimes[i] == &runtime && self[i].amount > 0)
        libraries.insert(profile[profile.function_of(StackId(i))].library);
    }
  }
  return libraries;
}

}  // namespace

void warn_of_unnamed_code(Profile& profile) {
  constexpr DiagnosticKind kUnsymbolizedCode{
      "unsymbolized_code", "{:.1f}% of the profile is in {}, which has no symbols."};
  constexpr std::int64_t kNotableAtOneIn = 4;
  std::erase_if(profile.diagnostics, [&](const Diagnostic& diagnostic) {
    return diagnostic.code == kUnsymbolizedCode.code || diagnostic.code == kRuntimeNotRead.code;
  });
  if (std::ranges::count(profile.functions, FunctionKind::native, &Function::kind) == 0) return;

  const std::vector<Cost> self = stack_costs(profile);
  std::int64_t total = 0;
  for (std::size_t stack = 1; stack < self.size(); ++stack) total += self[stack].amount;
  if (total <= 0) return;
  const std::set<std::string_view> explained = warn_of_unread_runtimes(profile, self, total);
  std::map<std::string_view, std::int64_t> unnamed;
  for (std::size_t stack = 1; stack < self.size(); ++stack) {
    const Function& function = profile[profile.function_of(StackId(stack))];
    if (self[stack].amount > 0 && is_unsymbolized(function) &&
        !explained.contains(function.library))
      unnamed[function.library] += self[stack].amount;
  }
  const auto most =
      std::ranges::max_element(unnamed, {}, [](const auto& entry) { return entry.second; });
  if (most == unnamed.end() || most->second < total / kNotableAtOneIn) return;
  // A diagnostic that says why this library has no names is of more use. Its first argument is the
  // path.
  const auto is_about_it = [&](const Diagnostic& diagnostic) {
    return !diagnostic.arguments.empty() &&
           file_name(diagnostic.arguments.front()) == file_name(most->first);
  };
  if (std::ranges::any_of(profile.diagnostics, is_about_it)) return;
  const double share = static_cast<double>(most->second) / static_cast<double>(total);
  profile.diagnostics.push_back(kUnsymbolizedCode(100 * share, most->first));
}

}  // namespace stackwire
