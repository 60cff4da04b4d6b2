#pragma once

#include <array>

#include "profile/analysis/report.h"

namespace stackwire {

/// What `--group-by` takes, the default first.
inline constexpr std::array<std::string_view, 5> kGroupings = {"function", "thread", "library",
                                                               "vm-tag", "user-tag"};

/// The report with its `groups`, unless `grouping` is by function.
Report make_grouped_report(const Profile& profile, std::string_view grouping);

}  // namespace stackwire
