#include "profile/formats/pprof/tables.h"

#include <protozero/varint.hpp>

#include "profile/base/budget.h"

namespace stackwire::pprof {

void MessagesById::add(std::string_view bytes) {
  static_assert(location::kId == function::kId);
  const std::uint64_t id = Message(bytes)[location::kId];
  if (row_of(id)) return;
  if (id == rows_.size() + 1 && other_rows_.empty()) {
    ++sequential_rows_;
  } else {
    other_rows_.emplace(id, rows_.size());
  }
  rows_.push_back(bytes);
}

void Tables::add(Field field, std::string_view bytes) {
  if (field == profile::kString) strings.push_back(bytes);
  if (field == profile::kSample) samples.push_back(bytes);
  if (field == profile::kSampleType) sample_types.emplace_back(bytes);
  if (field == profile::kMapping) mappings.emplace_back(bytes);
  if (field == profile::kPeriodType) period_type = Message(bytes);
  if (field == profile::kLocation) locations.add(bytes);
  if (field == profile::kFunction) functions.add(bytes);
  if (field == profile::kComment) {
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
