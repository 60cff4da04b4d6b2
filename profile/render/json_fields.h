#pragma once

#include "profile/base/time.h"
#include "profile/model/diagnostic.h"
#include "profile/model/function.h"
#include "profile/model/metric.h"
#include "profile/render/json_writer.h"

/// The parts that several JSON documents share.
namespace stackwire {

/// What a key that ends in `_us` holds: 0 for an amount that is not a time.
inline std::int64_t microseconds_of(std::int64_t amount, Unit unit) {
  return unit == Unit::nanoseconds ? to_microseconds(Duration(amount)) : 0;
}

/// An object with the `name`, `unit` and `total` of a metric.
OrderedJson metric_json(const Metric& metric, std::int64_t total);

/// Sets the members that say which function `object` is about.
void set_function(OrderedJson& object, const Function& function);

/// An object with `diagnostics`, and with the texts of the warnings among them as `warnings`.
OrderedJson diagnostics_json(const Diagnostics& diagnostics);
/// The form of `diagnostics_json` that files hold, in which each also has its `arguments`.
OrderedJson stored_diagnostics_json(const Diagnostics& diagnostics);

}  // namespace stackwire
