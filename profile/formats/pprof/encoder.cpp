#include "profile/formats/pprof/encoder.h"

#include <boost/locale/encoding_utf.hpp>
#include <protozero/pbf_writer.hpp>

#include "profile/base/url.h"
#include "profile/formats/input/parsing.h"

namespace stackwire::pprof {
namespace {

using protozero::pbf_writer;

/// Encodes a message whose fields are all numbers. Protobuf leaves out those that are 0.
std::string message_of(std::initializer_list<std::pair<Field, std::uint64_t>> fields) {
  std::string bytes;
  pbf_writer message(bytes);
  for (const auto& [field, number] : fields) {
    if (number != 0) message.add_uint64(field, number);
  }
  return bytes;
}

}  // namespace

Encoder::Encoder(const Profile& profile)
    : profile_(profile), function_ids_(profile.functions.size()), steps_(profile.stacks.size()) {
  string("");
  // All mappings are written in their order, because pprof takes the first for the main binary.
  for (std::size_t i = 1; i < profile.mappings.size(); ++i) add_mapping(profile.mappings[i]);
}

void Encoder::add_number(Field field, std::int64_t number) {
  if (number != 0) pbf_writer(output_).add_int64(field, number);
}

void Encoder::add_bytes(Field field, const std::string& bytes) {
  pbf_writer(output_).add_bytes(field, bytes);
}

void Encoder::add_string(Field field, std::string_view text) {
  add_number(field, static_cast<std::int64_t>(string(text)));
}

void Encoder::add_value_type(Field field, std::string_view type, std::string_view unit) {
  add_bytes(field,
            message_of({{value_type::kType, string(type)}, {value_type::kUnit, string(unit)}}));
}

std::uint64_t Encoder::string(std::string_view text) {
  const auto [entry, added] = strings_.try_emplace(std::string(text), strings_.size());
  // Parca and Pyroscope refuse a whole profile over one string that is not UTF-8, such as a
  // thread's name that the kernel has cut in the middle of a letter.
  if (added) add_bytes(profile::kString, boost::locale::conv::utf_to_utf<char>(entry->first));
  return entry->second;
}

std::string Encoder::label_field(const Label& label) {
  const std::uint64_t key = string(label.key);
  const std::string message =
      label.number_unit
          ? message_of({{label::kKey, key},
                        {label::kNumber, parse_number<std::int64_t>(label.value).value_or(0)},
                        {label::kNumberUnit, string(*label.number_unit)}})
          : message_of({{label::kKey, key}, {label::kText, string(label.value)}});
  std::string field;
  pbf_writer(field).add_message(sample::kLabel, message);
  return field;
}

std::uint64_t Encoder::add_mapping(const CodeMapping& binary) {
  add_bytes(profile::kMapping, message_of({{mapping::kId, ++mappings_written_},
                                           {mapping::kStart, binary.start},
                                           {mapping::kLimit, binary.end},
                                           {mapping::kOffset, binary.file_offset},
                                           {mapping::kFile, string(binary.path)},
                                           {mapping::kBuildId, string(binary.build_id)},
                                           {mapping::kHasFunctions, binary.has_functions},
                                           {mapping::kHasFiles, binary.has_files},
                                           {mapping::kHasLines, binary.has_lines},
                                           {mapping::kHasInlines, binary.has_inlines}}));
  return mappings_written_;
}

/// Native code with only a library name gets a mapping with just that name. Script code gets no
/// mapping, which is how the reader tells the two apart.
std::uint64_t Encoder::mapping_id(const Location& place) {
  if (place.mapping != MappingId::none) return index_of(place.mapping);
  const Function& owner = profile_[place.function];
  if (owner.library.empty() || owner.kind == FunctionKind::script) return 0;
  std::uint64_t& id = library_mappings_[owner.library];
  if (id == 0) id = add_mapping({.path = owner.library});
  return id;
}

std::uint64_t Encoder::function_id(FunctionId id) {
  std::uint64_t& written = function_ids_[index_of(id)];
  if (written != 0) return written;
  written = ++functions_written_;
  const Function& named = profile_[id];
  // `pprof -list` opens the file name as a path. Where the system name equals the name, pprof takes
  // it for C++ and cuts off its brackets, so it is written only if the input had one.
  add_bytes(profile::kFunction,
            message_of({{function::kId, written},
                        {function::kName, string(named.name.empty() ? kAnonymousName : named.name)},
                        {function::kSystemName, string(named.system_name)},
                        {function::kFile, string(path_of_file_url(named.url).value_or(named.url))},
                        {function::kStartLine, std::int64_t{named.line} + 1}}));
  return written;
}

/// Whether the reader named this function after its address. If so, it is written back
/// unsymbolized.
bool Encoder::is_unnamed(const Location& place) const {
  const CodeMapping& binary = profile_[place.mapping];
  return profile_.pprof &&
         profile_[place.function].name ==
             address_name(binary.path, place.address - binary.start + binary.file_offset);
}

std::uint32_t Encoder::location_id(const std::vector<LocationId>& innermost_first) {
  const auto [entry, added] = location_ids_.try_emplace(innermost_first, location_ids_.size() + 1);
  if (!added) return entry->second;
  const Location& outermost = profile_[innermost_first.back()];
  std::string bytes = message_of({{location::kId, entry->second},
                                  {location::kMapping, mapping_id(outermost)},
                                  {location::kAddress, outermost.address}});
  for (const LocationId id : innermost_first) {
    const Location& place = profile_[id];
    if (is_unnamed(place)) continue;
    pbf_writer(bytes).add_message(location::kLine,
                                  message_of({{line::kFunction, function_id(place.function)},
                                              {line::kLine, place.line},
                                              {line::kColumn, place.column}}));
  }
  add_bytes(profile::kLocation, bytes);
  return entry->second;
}

const Encoder::Step& Encoder::step_from(StackId stack) {
  Step& step = steps_[index_of(stack)];
  if (step.location_id != 0) return step;
  std::vector<LocationId> calls;
  for (bool inlined = true; inlined && stack != StackId::idle; stack = profile_[stack].caller) {
    calls.push_back(profile_[stack].location);
    inlined = profile_.location_of(stack).inlined;
  }
  return step = {location_id(calls), stack};
}

void Encoder::add_sample(StackId stack, std::span<const std::int64_t> values,
                         std::string_view label_fields) {
  if (view(profile_[profile_.function_of(stack)]) == kNoStackFunction)
    stack = profile_[stack].caller;
  std::vector<std::uint32_t> locations;
  while (stack != StackId::idle) {
    const Step& step = step_from(stack);
    locations.push_back(step.location_id);
    stack = step.rest;
  }
  std::string bytes;
  pbf_writer message(bytes);
  message.add_packed_uint32(sample::kLocation, locations.begin(), locations.end());
  message.add_packed_int64(sample::kValue, values.begin(), values.end());
  add_bytes(profile::kSample, bytes.append(label_fields));
}

}  // namespace stackwire::pprof
