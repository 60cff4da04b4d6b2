#include "profile/formats/pprof/message.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "profile/base/budget.h"

namespace stackwire::pprof {

using protozero::pbf_wire_type;

Message::Message(std::string_view bytes) : bytes_(bytes) {
  for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
    if (reader.wire_type() == pbf_wire_type::varint && reader.tag() < numbers_.size()) {
      const Field field = reader.tag();
      numbers_.at(field) = reader.get_uint64();
    } else {
      reader.skip();
    }
  }
}

std::vector<std::uint64_t> Message::numbers(Field field) const {
  std::vector<std::uint64_t> found;
  for (protozero::pbf_reader reader(bytes_.data(), bytes_.size()); reader.next(field);) {
    if (reader.wire_type() == pbf_wire_type::length_delimited) {
      const protozero::data_view packed = reader.get_view();
      const char* const end = packed.data() + packed.size();
      // A number takes at least one byte. Reserving saves a reallocation for each doubling.
      constexpr std::size_t kUsualMostNumbers = 256;
      if (found.empty()) found.reserve(std::min(packed.size(), kUsualMostNumbers));
      for (const char* next = packed.data(); next != end;) {
        budget::spend();
        found.push_back(protozero::decode_varint(&next, end));
      }
    } else if (reader.wire_type() == pbf_wire_type::varint) {
      budget::spend();
      found.push_back(reader.get_uint64());
    } else {
      reader.skip();
    }
  }
  return found;
}

std::vector<Message> Message::messages(Field field) const {
  std::vector<Message> found;
  for (protozero::pbf_reader reader(bytes_.data(), bytes_.size());
       reader.next(field, pbf_wire_type::length_delimited);) {
    budget::spend();
    const protozero::data_view view = reader.get_view();
    found.emplace_back(std::string_view(view.data(), view.size()));
  }
  return found;
}

}  // namespace stackwire::pprof
