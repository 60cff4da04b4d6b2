/// The part of `Selection` that resolves a `Filter` to the ids that pass it.
#include "profile/query/filter.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <map>
#include <set>
#include <tuple>

#include "profile/base/error.h"
#include "profile/model/own_code.h"
#include "profile/model/waits.h"
#include "profile/query/code_ids.h"
#include "profile/query/function_patterns.h"
#include "profile/query/hidden_frames.h"
#include "profile/query/selection.h"
#include "profile/query/thread_ids.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kLabelKeyNotFound{
    "label_key_not_found", "No sample has a label '{}'. The profile's labels are: {}."};
constexpr DiagnosticKind kLabelValueNotFound{
    "label_value_not_found", "No sample has the {} '{}'. Its values in the profile are: {}."};
constexpr DiagnosticKind kNothingToHide{
    "nothing_to_hide", "Nothing was hidden, because no function matches the pattern."};
constexpr DiagnosticKind kNoOwnCode{"no_own_code",
                                    "No function was recognized as the program's own code."};
constexpr DiagnosticKind kWindowAfterEnd{
    "window_after_end",
    "The time range starts after the end of the profile, which is {:.3f} s long."};
constexpr DiagnosticKind kNoThreadMatches{"no_thread_matches",
                                          "No thread matches. The profile's threads are: {}."};
constexpr DiagnosticKind kNoFunctionMatches{"no_function_matches", "No function matches '{}'."};

/// "a, b, c" for a message, which a profile with a million names must not flood.
std::string some_of(const std::set<std::string_view>& names) {
  constexpr std::size_t kMostListed = 20;
  if (names.empty()) return "none";
  const std::size_t listed = std::min(names.size(), kMostListed);
  const auto end = std::next(names.begin(), static_cast<std::ptrdiff_t>(listed));
  return fmt::format("{}{}", fmt::join(names.begin(), end, ", "),
                     end == names.end() ? "" : fmt::format(" and {} more", names.size() - listed));
}

bool is_id_or_in_name(const std::vector<std::string>& wanted, auto id, std::string_view name) {
  return wanted.empty() || std::ranges::any_of(wanted, [&](const std::string& text) {
           return text == std::to_string(id) || name.find(text) != std::string_view::npos;
         });
}

bool is_in_any_cgroup(const std::vector<std::string>& wanted, const Process& process) {
  return wanted.empty() || std::ranges::any_of(wanted, [&](const std::string& name) {
           if (process.cgroup.empty() || name.empty()) return false;
           return name == process.container() ||
                  (process.cgroup + '/').starts_with(name.ends_with('/') ? name : name + '/');
         });
}

Diagnostic missing_label_warning(const Profile& profile, const Filter::WantedLabel& wanted) {
  std::set<std::string_view> keys;
  std::set<std::string_view> values;
  for (const Label& label : profile.labels) {
    keys.insert(label.key);
    if (label.key == wanted.key) values.insert(label.value);
  }
  const std::string_view tag =
      wanted.key == kVmTagKey ? "VM tag" : (wanted.key == kUserTagKey ? "user tag" : "");
  if (tag.empty() && values.empty()) {
    return kLabelKeyNotFound(wanted.key, some_of(keys));
  }
  return kLabelValueNotFound(tag.empty() ? wanted.key : tag, wanted.value, some_of(values));
}

bool is_missing_stack_placeholder(const Function& function) {
  constexpr std::array kPlaceholders = {kTruncatedFunction,  kNoStackFunction,
                                        kKernelTimeFunction, kNotSampledFunction,
                                        kShortWaitsFunction, kPreemptedFunction};
  return std::ranges::count(kPlaceholders, view(function)) > 0;
}

/// For each stack, whether it has any of the functions.
std::vector<bool> stacks_with(const Profile& profile, const std::vector<bool>& functions) {
  std::vector<bool> stacks(profile.stacks.size());
  for (std::size_t i = 1; i < stacks.size(); ++i) {
    stacks[i] = stacks[index_of(profile.stacks[i].caller)] ||
                functions[index_of(profile.function_of(StackId(i)))];
  }
  return stacks;
}

}  // namespace

std::vector<std::string> wanted_values(const Filter& filter, std::string_view key) {
  std::vector<std::string> values;
  for (const Filter::WantedLabel& label : filter.labels) {
    if (label.key == key) values.push_back(label.value);
  }
  return values;
}

void check_pattern(const std::string& pattern) {
  if (const RE2 expression(pattern, RE2::Quiet); !expression.ok()) {
    throw Error(
        fmt::format("'{}' is not a valid regular expression: {}", pattern, expression.error()));
  }
}

std::optional<Filter::WantedLabel> parse_wanted_label(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) return std::nullopt;
  return {{std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))}};
}

Selection::Selection(const Profile& profile, const Filter& filter)
    : profile_(&profile), bounds_{profile.start(), profile.end()} {
  hide_frames(filter);
  choose_window(filter);
  choose_threads(filter);
  choose_metric(filter.metric);
  choose_labels(filter);
  choose_stacks(filter);
}

void Selection::hide_frames(const Filter& filter) {
  const bool keeps_own = filter.own || !filter.own_paths.empty();
  const bool hides =
      !filter.hide.empty() || !filter.hide_library.empty() || !filter.hide_ids.empty();
  if (!hides && !keeps_own) return;
  std::vector<bool> is_hidden = functions_named(profile(), filter.hide);
  const std::vector<bool> by_library = functions_in_library(profile(), filter.hide_library);
  const std::vector<bool> by_id = functions_with_ids(profile(), filter.hide_ids);
  for (std::size_t i = 0; i < is_hidden.size(); ++i)
    is_hidden[i] = is_hidden[i] || by_library[i] || by_id[i];
  if (hides && std::ranges::count(is_hidden, true) == 0) {
    filter_diagnostics_.push_back(kNothingToHide());
    if (!keeps_own) return;
  }
  if (keeps_own) {
    const std::vector<bool> is_own = own_functions(profile(), filter.own_paths);
    if (std::ranges::count(is_own, true) == 0) filter_diagnostics_.push_back(kNoOwnCode());
    for (std::size_t i = 0; i < is_hidden.size(); ++i) {
      // A placeholder such as `(truncated)` or `(not sampled)` explains why a stack has no own
      // code.
      const Function& function = profile().functions[i];
      if (!is_own[i] && !is_missing_stack_placeholder(function)) is_hidden[i] = true;
    }
  }
  without_hidden_ = std::make_shared<const Profile>(
      without_frames(profile(), is_hidden, keeps_own ? "(no own code)" : "(hidden)"));
  profile_ = without_hidden_.get();
}

void Selection::choose_metric(const std::string& name) {
  metric_was_named_ = !name.empty();
  std::optional<MetricId> found =
      metric_was_named_ ? profile().find_metric(name) : default_metric();
  if (!found) found = profile().find_metric(metric_of_event(name));
  if (!found) {
    std::set<std::string_view> names;
    for (const Metric& metric : profile().metrics) names.insert(metric.name);
    throw Error(
        fmt::format("the profile has no metric '{}'. Its metrics are: {}", name, some_of(names)));
  }
  metric_ = *found;
}

void Selection::choose_window(const Filter& filter) {
  if (!filter.from && !filter.to) return;
  const Timestamp start = bounds_.start + filter.from.value_or(Duration{});
  if (start >= bounds_.end) {
    filter_diagnostics_.push_back(
        kWindowAfterEnd(std::chrono::duration<double>(bounds_.length()).count()));
  }
  // A window leaves out its end, and a sample may lie on the very end of the profile.
  const Timestamp end =
      filter.to ? bounds_.start + *filter.to : std::max(start, bounds_.end) + Duration(1);
  window_ = {start, std::max(start, end)};
  bounds_ = clip(bounds_, *window_).value_or(TimeRange{});
}

void Selection::choose_threads(const Filter& filter) {
  const ThreadIds id_texts(profile());
  const std::set<std::string> ids(filter.thread_ids.begin(), filter.thread_ids.end());
  for (std::size_t i = 0; i < profile().threads.size(); ++i) {
    const Thread& thread = profile().threads[i];
    const Process& process = profile()[thread.process];
    if (is_id_or_in_name(filter.threads, thread.tid, thread.name) &&
        (is_id_or_in_name(filter.processes, process.pid, process.name) ||
         (!process.subject.empty() &&
          is_id_or_in_name(filter.processes, process.pid, process.title()))) &&
        is_in_any_cgroup(filter.cgroups, process) &&
        filter.pid.value_or(process.pid) == process.pid &&
        filter.tid.value_or(thread.tid) == thread.tid &&
        (ids.empty() || ids.contains(id_texts.of(thread.process)) ||
         ids.contains(id_texts.of(thread))) &&
        (!filter.thread_name || filter.thread_name == thread.name)) {
      threads_.push_back(ThreadIndex(i));
    }
  }
  if (!threads_.empty() ||
      (filter.threads.empty() && filter.processes.empty() && filter.cgroups.empty()))
    return;
  std::vector<std::string> titles;
  titles.reserve(profile().threads.size());
  for (const Thread& thread : profile().threads) titles.push_back(profile().title_of(thread));
  filter_diagnostics_.push_back(kNoThreadMatches(some_of({titles.begin(), titles.end()})));
}

void Selection::choose_labels(const Filter& filter) {
  if (filter.labels.empty()) return;
  std::map<std::string_view, std::vector<bool>> wanted_of_key;
  for (const Filter::WantedLabel& wanted : filter.labels) {
    std::vector<bool>& is_wanted = wanted_of_key[wanted.key];
    is_wanted.resize(profile().labels.size());
    bool found = false;
    for (std::size_t i = 0; i < is_wanted.size(); ++i) {
      const Label& label = profile().labels[i];
      if (label.key == wanted.key && label.value == wanted.value) is_wanted[i] = found = true;
    }
    if (!found) filter_diagnostics_.push_back(missing_label_warning(profile(), wanted));
  }
  for (const LabelSet& set : profile().label_sets) {
    kept_label_sets_.push_back(std::ranges::all_of(wanted_of_key, [&](const auto& key) {
      return std::ranges::any_of(set, [&](LabelId id) -> bool { return key.second[index_of(id)]; });
    }));
  }
}

void Selection::choose_stacks(const Filter& filter) {
  const auto keep = [&](const std::vector<bool>& functions, bool must_match,
                        std::string_view asked) {
    const std::vector<bool> matches = stacks_with(profile(), functions);
    if (std::ranges::count(matches, true) == 0) {
      filter_diagnostics_.push_back(kNoFunctionMatches(asked));
    }
    kept_stacks_.resize(matches.size(), true);
    for (std::size_t i = 0; i < matches.size(); ++i) {
      if (matches[i] != must_match) kept_stacks_[i] = false;
    }
  };
  for (const auto& [pattern, functions_of, must_match] :
       {std::tuple(&filter.focus, &functions_named, true),
        {&filter.focus_library, &functions_in_library, true},
        {&filter.ignore, &functions_named, false}}) {
    if (!pattern->empty()) keep(functions_of(profile(), *pattern), must_match, *pattern);
  }
  for (const std::vector<std::uint64_t>& ids : filter.focus_ids)
    keep(functions_with_ids(profile(), ids), true, ids.empty() ? "" : id_text(ids.front()));
}

}  // namespace stackwire
