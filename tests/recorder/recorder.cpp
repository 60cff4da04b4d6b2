#include "tests/recorder/recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "profile/base/error.h"
#include "server/files/host_files.h"
#include "server/system/host_arch.h"
#include "server/system/live_memory.h"
#include "server/system/read_file.h"

namespace stackwire::replay {
namespace {

/// Readers fetch a script's source only to find its lines. The rest is blanked, because it is large
/// and much of it is the runtime's own code. `bytes` may be Latin-1 or UTF-16.
void blank_source_text(std::span<char> bytes) {
  constexpr std::size_t kLongestOtherRead = 1024;
  constexpr std::size_t kLongestUsualLine = 400;
  if (bytes.size() <= kLongestOtherRead) return;
  const std::size_t width = bytes[1] == 0 && bytes[3] == 0 ? 2 : 1;
  const auto is_printable = [&](std::size_t i) {
    return bytes[i] >= ' ' && bytes[i] <= '~' && (width == 1 || bytes[i + 1] == 0);
  };
  std::size_t printable = 0;
  for (std::size_t i = 0; i + width <= bytes.size(); i += width)
    printable += is_printable(i) ? 1 : 0;
  const std::size_t lines = std::ranges::count(bytes, '\n');
  const std::size_t length = bytes.size() / width;
  if (printable + lines < length * 98 / 100 || lines < length / kLongestUsualLine) return;
  for (std::size_t i = 0; i + width <= bytes.size(); i += width) {
    if (is_printable(i)) bytes[i] = ' ';
  }
}

/// Fills every block of `bytes` with zeros that the recording does not need to replay as `text`.
// NOLINTNEXTLINE(misc-no-recursion): each call halves the bytes.
void blank_unused_blocks(const Recording& recording, const std::string& text,
                         std::span<std::uint8_t> bytes) {
  constexpr std::size_t kBlockBytes = 1024;
  const Blob saved(bytes.begin(), bytes.end());
  std::ranges::fill(bytes, 0);
  if (replay_all(recording) == text) return;
  std::ranges::copy(saved, bytes.begin());
  if (bytes.size() <= kBlockBytes) return;
  const std::size_t half = std::bit_floor(bytes.size() - 1);
  blank_unused_blocks(recording, text, bytes.subspan(half));
  blank_unused_blocks(recording, text, bytes.first(half));
}

}  // namespace

class Recorder::RecordingMemory final : public native::ProcessMemory {
 public:
  explicit RecordingMemory(int pid) : live_(pid) {}

  [[nodiscard]] std::size_t read(std::span<const Part> parts) const override {
    const std::size_t total = live_.read(parts);
    std::size_t left = total;
    for (const Part& part : parts) {
      const std::span<char> filled = part.into.first(std::min(left, part.into.size()));
      left -= filled.size();
      if (blanks_sources) blank_source_text(filled);
      fetched_.write(part.address, {filled.data(), filled.size()});
    }
    return total;
  }

  MemoryImage take_fetched() { return std::exchange(fetched_, {}); }

  bool blanks_sources = true;

 private:
  LiveMemory live_;
  mutable MemoryImage fetched_;
};

Recorder::Recorder(int pid, bool is_native)
    : pid_(pid),
      is_native_(is_native),
      files_(std::make_shared<HostFiles>(HostFiles::Processes::live, std::vector<std::string>())),
      finder_(files_),
      binaries_({.files = files_, .with_inlines = false}, {}),
      memory_(std::make_shared<RecordingMemory>(pid)),
      recording_{.arch = native::kHostArch} {}

void Recorder::add_mapping(const procfs::Map& map) {
  if (is_native_) {
    if (map.inode != 0) {
      const Bytes file = read_file(map.path);
      recording_.files[map.path].assign(file.data.begin(), file.data.end());
    }
    recorded_files_.map(
        new_mappings_.emplace_back(RecordedMapping{map.start, map.end, map.offset, map.path}));
    return;
  }
  const native::MapRecord mapped{.start = native::ProcessAddress{map.start},
                                 .length = map.end - map.start,
                                 .offset = native::FileOffset{map.offset},
                                 .path = map.path,
                                 .inode = map.inode};
  address_space_.map({mapped.start, native::ProcessAddress{map.end}, mapped.offset,
                      binaries_.binary_for({monotonic_now(), pid_, pid_, mapped})});
}

bool Recorder::update() {
  std::vector<procfs::Map> maps = procfs::executable_maps(pid_);
  if (maps == maps_) return is_native_ || previewer_;
  for (const procfs::Map& map : maps) {
    if (std::ranges::count(maps_, map) == 0) add_mapping(map);
  }
  maps_ = std::move(maps);
  if (previewer_) return true;
  std::optional<runtimes::FoundRuntime> found = finder_.find(pid_, maps_);
  if (!found) return is_native_;
  previewer_ =
      std::make_unique<runtimes::ProcessRuntime>(*found, std::make_shared<LiveMemory>(pid_));
  recorded_ =
      std::make_unique<runtimes::ProcessRuntime>(with_recorded_answers(std::move(*found)), memory_);
  return true;
}

runtimes::FoundRuntime Recorder::with_recorded_answers(runtimes::FoundRuntime found) {
  native::LoadedBinary& binary = found.binary;
  recording_.runtime = found.runtime->exported_name;
  recording_.path = binary.path;
  recording_.binary_code = binary.code;
  recording_.zeroed_data = binary.zeroed_data;
  binary.list_exports = [this, list = binary.list_exports](std::string_view prefix) {
    std::vector<native::LoadedBinary::Export> exports = list(prefix);
    for (const native::LoadedBinary::Export& symbol : exports) {
      auto& [listed, is_named] = listed_exports_[symbol.name];
      listed = symbol;
      is_named |= symbol.name == prefix;
    }
    return exports;
  };
  binary.find_unexported = [this, find = binary.find_unexported](std::string_view name) {
    return recording_.unexported.emplace_back(find(name));
  };
  binary.list_code_in_files = [this, list = binary.list_code_in_files] {
    return recording_.samples.back().code_in_files = list();
  };
  binary.locate_source = [this, locate = binary.locate_source](const std::string& path) {
    return recording_.sources[path] = locate(path);
  };
  return found;
}

const CodeFacts* Recorder::find_code(std::uint64_t address,
                                     std::map<std::uint64_t, CodeFacts>& known) {
  if (const auto found = known.find(address); found != known.end()) return &found->second;
  const native::ProcessAddress place{address};
  const native::Mapping* mapping = address_space_.find(place);
  if (mapping == nullptr) return nullptr;
  CodeFacts facts{.has_file = mapping->binary != nullptr,
                  .unwind = *address_space_.unwind_info(place)};
  if (facts.has_file) {
    const Function& function =
        *mapping->binary->names(mapping->offset_of(place)).frames[0].function;
    facts.function = function.name;
    facts.library = function.library;
  }
  return &(known[address] = std::move(facts));
}

std::string Recorder::preview(const RecordedSample& sample) {
  if (is_native_)
    return describe_sample(previewer_.get(), recording_.arch, sample, recorded_files_);
  std::map<std::uint64_t, CodeFacts> known;
  return describe_sample(*previewer_, recording_.arch, sample,
                         [&](std::uint64_t address) { return find_code(address, known); });
}

void Recorder::keep(RecordedSample sample) {
  RecordedSample& kept = recording_.samples.emplace_back(std::move(sample));
  // The page that holds a task's name can look like source text.
  memory_->blanks_sources = !kept.has_tasks;
  kept.mappings = std::exchange(new_mappings_, {});
  const std::string text =
      is_native_
          ? describe_sample(recorded_.get(), recording_.arch, kept, recorded_files_)
          : describe_sample(*recorded_, recording_.arch, kept, [this](std::uint64_t address) {
              return find_code(address, recording_.code);
            });
  text_ += fmt::format("sample {}\n{}", recording_.samples.size(), text);
  const MemoryImage fetched = memory_->take_fetched();
  for (const auto& [address, bytes] : fetched.runs()) {
    if (fetched_.from(address).starts_with(bytes)) continue;
    fetched_.write(address, bytes);
    kept.memory[address].assign(bytes.begin(), bytes.end());
  }
}

Recording Recorder::finish() {
  for (const auto& [name, entry] : listed_exports_) {
    const auto& [symbol, is_named] = entry;
    if (is_named || !fetched_.from(symbol.address).empty()) recording_.exports.push_back(symbol);
  }
  for (auto& [path, bytes] : recording_.files) blank_unused_blocks(recording_, text_, bytes);
  std::erase_if(recording_.files, [](const auto& file) { return file.second.front() == 0; });
  if (const std::string replayed = replay_all(deserialize(serialize(recording_)));
      replayed != text_) {
    throw Error(fmt::format("the replay differs from the live process.\nLive:\n{}Replayed:\n{}",
                            text_, replayed));
  }
  return std::move(recording_);
}

}  // namespace stackwire::replay
