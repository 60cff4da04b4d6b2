#include "profile/formats/pprof/tables.h"

#include <protozero/varint.hpp>

#include "profile/base/budget.h"

namespace stackwire::pprof {

void Tables::add(Field field, std::string_view bytes) {
  if (field == profile::kString) strings.push_back(bytes);
  if (field == profile::kSample) samples.push_back(bytes);
  if (field == profile::kSampleType) sample_types.emplace_back(bytes);
  if (field == profile::kMapping) mappings.emplace_back(bytes);
  if (field == profile::kPeriodType) period_type = Message(bytes);
  if (field == profile::kLocation || field == profile::kFunction) {
    const Message entry(bytes);
    static_assert(location::kId == function::kId);
    (field == profile::kLocation ? locations : functions).emplace(entry[location::kId], entry);
  } else if (field == profile::kComment) {
    const char* const end = bytes.data() + bytes.size();
    for (const char* packed = bytes.data(); packed != end;) {
      budget::spend();
      comments.push_back(protozero::decode_varint(&packed, end));
    }
  }
}

void Tables::add(Field field, std::uint64_t number) {
  if (field == profile::kComment) comments.push_back(number);
  if (field < numbers.size()) numbers.at(field) = number;
}

}  // namespace stackwire::pprof
