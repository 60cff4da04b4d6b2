#pragma once

#include "profile/base/time.h"
#include "profile/model/function.h"
#include "profile/model/metric.h"

/// How reports, diffs and flame graphs spell an amount, a metric and a function.
namespace stackwire {

/// "12.5 ms", "3.2 MiB" or "1200".
std::string amount_text(std::int64_t amount, Unit unit);
inline std::string milliseconds_text(Duration time) {
  return amount_text(time.count(), Unit::nanoseconds);
}
/// What a JSON key that ends in `_us` holds: 0 for an amount that is no time.
inline std::int64_t microseconds_of(std::int64_t amount, Unit unit) {
  return unit == Unit::nanoseconds ? to_microseconds(Duration(amount)) : 0;
}

/// The word for a metric's total in a heading: "busy" for CPU time, and else its name.
std::string total_word(const Metric& metric);
/// `{"name":...,"unit":...,"total":...}`
std::string metric_json(const Metric& metric, std::int64_t total);

/// "12.5%", or "0.0%" of nothing.
std::string share_text(std::int64_t part, std::int64_t whole);

inline std::string_view shown_name(const Function& function) {
  return function.name.empty() ? kAnonymousName : function.name;
}
/// "file:line", or as much of it as is known.
std::string place_text(const Function& function);
/// "name  file:line", safe to print.
std::string function_text(const Function& function);

/// The keys that say which function a JSON object is about.
std::string function_json_fields(const Function& function);

}  // namespace stackwire
