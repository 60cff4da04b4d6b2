#pragma once

#include "profile/base/time.h"
#include "profile/model/function.h"
#include "profile/model/metric.h"
#include "profile/query/function_names.h"

/// Formats amounts, metrics and functions for reports, diffs and flame graphs.
namespace stackwire {

/// "12.5 ms", "3.2 MiB" or "1200".
std::string amount_text(std::int64_t amount, Unit unit);
inline std::string milliseconds_text(Duration time) {
  return amount_text(time.count(), Unit::nanoseconds);
}

/// The word for a metric's total in a heading: "busy" for CPU time, and else its name.
std::string total_word(const Metric& metric);

/// A percentage such as "12.5%". It is "0.0%" if `whole` is not positive.
std::string share_text(std::int64_t part, std::int64_t whole);

/// "name  file:line", safe to print.
std::string function_text(const Function& function);

}  // namespace stackwire
