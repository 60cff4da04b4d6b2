#include "profile/formats/perfetto/interned_stacks.h"

#include <algorithm>

#include "profile/base/text.h"
#include "profile/render/format.h"

namespace stackwire::perfetto {

std::uint64_t InternedStacks::text_id(std::uint32_t table, std::string_view text) {
  const auto [entry, added] =
      text_ids_.try_emplace({table, std::string(text)}, text_ids_.size() + 1);
  const std::uint64_t id = entry->second;
  if (!added) return id;
  packets_.add({}, field::packet::kInternedData, [&](protozero::pbf_writer& data) {
    {
      protozero::pbf_writer string(data, table);
      string.add_uint64(field::kInternedId, id);
      string.add_bytes(field::interned::kText, text.data(), text.size());
    }
    if (table != field::interned::kMappingPaths) return;
    protozero::pbf_writer mapping(data, field::interned::kMappings);
    mapping.add_uint64(field::kInternedId, id);
    mapping.add_uint64(field::interned::kPathOfMapping, id);
  });
  return id;
}

std::uint64_t InternedStacks::frame_of(FunctionId id) {
  const std::uint64_t frame_id = index_of(id) + 1;
  if (has_frame_[index_of(id)]) return frame_id;
  has_frame_[index_of(id)] = true;
  const Function& function = profile_[id];
  const std::uint64_t name = text_id(field::interned::kFunctionNames, shown_name(function));
  const std::uint64_t mapping =
      text_id(field::interned::kMappingPaths,
              file_name(function.library.empty() ? function.url : function.library));
  const std::uint64_t source =
      function.url.empty() ? 0 : text_id(field::interned::kSourcePaths, function.url);
  packets_.add({}, field::packet::kInternedData, [&](protozero::pbf_writer& data) {
    protozero::pbf_writer frame(data, field::interned::kFrames);
    frame.add_uint64(field::kInternedId, frame_id);
    frame.add_uint64(field::frame::kName, name);
    frame.add_uint64(field::frame::kMapping, mapping);
    // Perfetto merges frames with the same name and address, so each function gets a different
    // address.
    frame.add_uint64(field::frame::kRelativeAddress, frame_id);
    if (source != 0) frame.add_uint64(field::frame::kSourcePath, source);
    if (source != 0 && function.line >= 0)
      frame.add_uint32(field::frame::kLine, static_cast<std::uint32_t>(function.line) + 1);
  });
  return frame_id;
}

const InternedStacks::SliceIds& InternedStacks::slice_ids(FunctionId id) {
  SliceIds& ids = slice_ids_[index_of(id)];
  if (ids.name != 0) return ids;
  const Function& function = profile_[id];
  ids.name = event_name_id(shown_name(function));
  ids.category = text_id(field::interned::kCategories, to_string(function.kind));
  const std::string& file = function.url.empty() ? function.library : function.url;
  if (file.empty()) return ids;
  ids.source_location = index_of(id) + 1;
  packets_.add({}, field::packet::kInternedData, [&](protozero::pbf_writer& data) {
    protozero::pbf_writer location(data, field::interned::kSourceLocations);
    location.add_uint64(field::kInternedId, ids.source_location);
    location.add_string(field::source_location::kFile, file);
    if (function.line >= 0)
      location.add_uint32(field::source_location::kLine,
                          static_cast<std::uint32_t>(function.line) + 1);
  });
  return ids;
}

std::uint64_t InternedStacks::id_of(StackId stack) {
  // Each call stack lists all of its frames, so the output would grow with the square of the depth.
  constexpr std::size_t kMostFrames = 1000;
  stack = merged_(stack);
  if (has_stack_[index_of(stack)]) return index_of(stack);
  has_stack_[index_of(stack)] = true;
  std::vector<std::uint64_t> frames;
  for (StackId at = stack; at != StackId::idle && frames.size() < kMostFrames;
       at = profile_[at].caller)
    frames.push_back(frame_of(profile_.function_of(at)));
  std::ranges::reverse(frames);
  packets_.add({}, field::packet::kInternedData, [&](protozero::pbf_writer& data) {
    protozero::pbf_writer callstack(data, field::interned::kCallstacks);
    callstack.add_uint64(field::kInternedId, index_of(stack));
    for (const std::uint64_t frame : frames)
      callstack.add_uint64(field::interned::kFramesOfCallstack, frame);
  });
  return index_of(stack);
}

}  // namespace stackwire::perfetto
