#pragma once

#include <string>
#include <vector>

#include "profile/model/builder.h"
#include "profile/query/report.h"

namespace stackwire::testing {

inline Timestamp at_us(std::int64_t microseconds) {
  return Timestamp(std::chrono::microseconds(microseconds));
}

/// Interns the stack of script functions "outer;middle;inner". An empty text gives the idle stack.
StackId stack_of(ProfileBuilder& builder, std::string_view names);
/// The names of a stack, as "outer;middle;inner".
std::string names_of(const ProfileData& profile, StackId stack);

/// One thread, "app: main", with a sample of each stack at each time in microseconds.
Profile profile_of(const std::vector<std::pair<std::int64_t, std::string>>& samples,
                   Pacing pacing = Pacing::observed);

/// A profile with two metrics that are not times. In `space`, parse has 2048 bytes under the label
/// route=/home and render 3,000,000 under route=/cart. In `objects` they have 2 and 10.
Profile heap_profile();

/// The line of a sample's innermost frame.
inline std::uint32_t line_of(const Profile& profile, const Sample& sample) {
  return sample.stack == StackId::idle ? 0 : profile.location_of(sample.stack).line;
}

/// "TIME+DURATION outer;inner" for each sample of a thread, in microseconds.
std::vector<std::string> timeline_of(const Profile& profile, std::size_t thread = 0);

/// Reads a profile of any format from its text, as the file "input".
Profile read_text(std::string text);
/// Reads a file under tests/fixtures.
Profile read_fixture(const std::string& path);
/// The message with which reading fails, or "no error".
std::string read_error(std::string text);
/// The whole output in one of the formats of `--format`.
std::string written(const Selection& selection, std::string_view format = "devtools");

using TotalsByStack = std::map<std::string, std::int64_t>;
/// Each stack's total of a metric, among the samples that pass the filter.
TotalsByStack totals_by_stack(const Profile& profile, std::string_view metric, Filter filter = {});

/// The row of the function with this name. Throws if there is none.
Report::FunctionRow function_named(const Report& report, std::string_view name);

template <class... Numbers>
std::string packed(Numbers... numbers) {
  return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

}  // namespace stackwire::testing
