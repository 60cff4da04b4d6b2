#include "tests/replay/recording.h"

#include <nlohmann/json.hpp>

#include "profile/base/encoding.h"
#include "server/system/read_file.h"

template <>
struct nlohmann::adl_serializer<stackwire::replay::Blob> {
  static void to_json(json& value, const stackwire::replay::Blob& blob) {
    value = json::binary(blob);
  }
  static void from_json(const json& value, stackwire::replay::Blob& blob) {
    blob = value.get_binary();
  }
};

namespace stackwire::native {

// The numbers in the fixtures must not change when the enum gets another value.
// NOLINTNEXTLINE(modernize-avoid-c-arrays): the macro declares them.
NLOHMANN_JSON_SERIALIZE_ENUM(UnwindRule::Kind, {{UnwindRule::Kind::none, 0},
                                                {UnwindRule::Kind::root, 1},
                                                {UnwindRule::Kind::offsets, 2},
                                                {UnwindRule::Kind::general, 3}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AddressRange, start, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoadedBinary::Export, address, size, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExpressionOp, code, first, second)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UnwindRule::Saved, reg, cfa_offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UnwindRule::General, cfa, registers)

void to_json(nlohmann::json& value, const UnwindInfo& info) {
  const UnwindRule& rule = info.rule;
  value = {{"kind", rule.kind},
           {"signal_frame", rule.signal_frame},
           {"return_register", rule.return_register},
           {"cfa_register", rule.cfa_register},
           {"cfa_offset", rule.cfa_offset},
           {"essential_count", rule.essential_count},
           {"saved", std::vector(rule.saved.begin(), rule.saved.begin() + rule.saved_count)},
           {"follows_call", info.follows_call}};
  if (rule.general) value["general"] = *rule.general;
  if (info.frame_bytes) value["frame_bytes"] = *info.frame_bytes;
}

void from_json(const nlohmann::json& value, UnwindInfo& info) {
  UnwindRule& rule = info.rule;
  value.at("kind").get_to(rule.kind);
  value.at("signal_frame").get_to(rule.signal_frame);
  value.at("return_register").get_to(rule.return_register);
  value.at("cfa_register").get_to(rule.cfa_register);
  value.at("cfa_offset").get_to(rule.cfa_offset);
  value.at("essential_count").get_to(rule.essential_count);
  for (const UnwindRule::Saved saved : value.at("saved"))
    rule.add_saved(saved.reg, saved.cfa_offset);
  value.at("follows_call").get_to(info.follows_call);
  if (value.contains("general"))
    rule.general =
        std::make_shared<UnwindRule::General>(value["general"].get<UnwindRule::General>());
  if (value.contains("frame_bytes")) info.frame_bytes = value["frame_bytes"].get<std::uint32_t>();
}

}  // namespace stackwire::native

namespace stackwire::replay {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CodeFacts, has_file, unwind, function, library)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordedMapping, start, end, offset, path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordedSample, tid, is_main, motion, time_ns,
                                                futex, is_in_ppoll, has_tasks, register_mask,
                                                registers, stack, memory, code_in_files, mappings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Recording, runtime, path, arch, binary_code,
                                                zeroed_data, exports, unexported, sources, code,
                                                files, samples)

std::string serialize(const Recording& recording) {
  std::string bytes;
  nlohmann::json::to_msgpack(recording, bytes);
  return bytes;
}

Recording deserialize(std::string_view bytes) {
  return nlohmann::json::from_msgpack(bytes).get<Recording>();
}

Recording read_recording(const std::string& path) {
  return deserialize(decode(read_file(path)).data);
}

}  // namespace stackwire::replay
