#include "profile/native/resolve/late_names.h"

#include <algorithm>
#include <map>

#include "profile/base/scanning.h"
#include "profile/model/copy.h"
#include "profile/native/resolve/binary.h"
#include "profile/native/symbols/jit_dump.h"
#include "profile/native/symbols/jit_symbols.h"

namespace stackwire::native {
namespace {

/// Copies the profile only if `rename` has something for one of its locations.
Profile renamed(
    Profile profile,
    const std::function<std::vector<NamedFrame>(const Profile&, const Location&)>& rename) {
  const auto names_of = [&](const Location& location) {
    return location.mapping == MappingId::none || location.inlined ? std::vector<NamedFrame>()
                                                                   : rename(profile, location);
  };
  if (std::ranges::all_of(profile.locations, &std::vector<NamedFrame>::empty, names_of))
    return profile;
  ProfileBuilder builder = builder_like(profile);
  copy_into(builder, profile, {.processes_apart = true, .rename = names_of});
  return std::move(builder).finish();
}

std::unique_ptr<Binary> open_recorded_binary(const CodeMapping& mapping,
                                             const SymbolOptions& options) {
  std::unique_ptr<ElfFile> elf = find_binary(mapping.path, mapping.build_id, *options.files);
  return elf ? std::make_unique<Binary>(options, Binary::Origin{mapping.path}, std::move(elf),
                                        nullptr)
             : nullptr;
}

}  // namespace

Profile with_late_jit_names(Profile profile, const FileAccess& files) {
  std::map<MappingId, JitSymbols> maps;
  Diagnostics ignored;
  profile = renamed(
      std::move(profile),
      [&](const Profile& all, const Location& location) -> std::vector<NamedFrame> {
        std::string_view pid = all[location.mapping].path;
        if (!take_prefix(pid, "/tmp/perf-") || !take_suffix(pid, ".map")) return {};
        const auto [map, added] = maps.try_emplace(location.mapping);
        const JitFile file = added ? files.jit_map(parse_number<int>(pid).value_or(0)) : JitFile();
        if (file.image) map->second.update(*file.image);
        if (file.why_ignored) ignored.push_back(*file.why_ignored);
        const auto names = map->second.possible_names(ProcessAddress{location.address});
        if (names.empty()) return {};
        return {{jit_function_among(names)}};
      });
  for (Diagnostic& diagnostic : ignored) add_once(profile.diagnostics, std::move(diagnostic));
  return profile;
}

Profile with_late_binary_names(Profile profile, const SymbolOptions& options) {
  std::map<MappingId, std::unique_ptr<Binary>> binaries;
  return renamed(std::move(profile), [&](const Profile& all, const Location& location) {
    std::vector<NamedFrame> frames;
    const CodeMapping& mapping = all[location.mapping];
    const Function& old = all[location.function];
    if (!old.url.empty()) return frames;
    const auto [binary, added] = binaries.try_emplace(location.mapping);
    if (added) binary->second = open_recorded_binary(mapping, options);
    if (!binary->second) return frames;
    for (const auto& [function, line] :
         binary->second->names(FileOffset{location.address - mapping.start + mapping.file_offset})
             .frames)
      frames.push_back({*function, line});
    // A stripped copy must not take away a name that the recording has.
    if (is_unsymbolized(frames.front().function) || frames.front().function == old) frames.clear();
    return frames;
  });
}

}  // namespace stackwire::native
