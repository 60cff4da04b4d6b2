#include "tests/replay/recorded_files.h"

#include <fmt/core.h>

#include <ranges>

#include "profile/base/text.h"
#include "profile/native/resolve/code_with_runtime.h"
#include "profile/native/resolve/stack_walker.h"

namespace stackwire::replay {
namespace {

class FilesInMemory final : public native::FileAccess {
 public:
  explicit FilesInMemory(const std::map<std::string, Blob>& files) : files_(files) {}

  [[nodiscard]] native::FileImages candidates(int /*pid*/, const std::string& path,
                                              std::uint64_t /*inode*/) const override {
    native::FileImages found;
    if (const auto file = files_.find(path); file != files_.end()) {
      found.push_back(
          std::make_unique<native::FileImage>(Bytes::from(std::string(as_text(file->second)))));
    }
    return found;
  }

 private:
  const std::map<std::string, Blob>& files_;
};

std::string describe_address(const native::AddressSpace& code, native::ProcessAddress address) {
  const native::Mapping* mapping = code.find(address);
  if (mapping == nullptr || mapping->binary == nullptr) return "  [jit]\n";
  std::string text;
  for (const auto& [function, line] : mapping->binary->names(mapping->offset_of(address)).frames) {
    text += fmt::format("  {} [{}]{}{}\n", function->name, function->library,
                        line != 0 ? fmt::format(" {}:{}", file_name(function->url), line) : "",
                        text.empty() ? "" : " (inlined)");
  }
  return text;
}

}  // namespace

RecordedFiles::RecordedFiles(const std::map<std::string, Blob>& files)
    : binaries_({.files = std::make_shared<FilesInMemory>(files)}, {}) {}

void RecordedFiles::map(const RecordedMapping& mapping) {
  const native::MapRecord mapped{.start = native::ProcessAddress{mapping.start},
                                 .length = mapping.end - mapping.start,
                                 .offset = native::FileOffset{mapping.offset},
                                 .path = mapping.path};
  address_space_.map({mapped.start, native::ProcessAddress{mapping.end}, mapped.offset,
                      binaries_.binary_for({.body = mapped})});
}

std::string RecordedFiles::describe(const native::SampleRecord& sample) {
  native::StackRepair repair;
  native::WalkedStack walked;
  walk_stack(sample, address_space_, repair, walked);
  native::SplicedStack spliced{.truncated = walked.truncated};
  if (sample.splicer) {
    native::CodeWithRuntime code(address_space_, sample.splicer.get());
    sample.splicer->splice({walked.user_frames, sample.stack, walked.truncated, code}, spliced);
  } else {
    for (const native::WalkedFrame& frame : walked.user_frames)
      spliced.frames.push_back({frame.address});
  }
  std::string text;
  if (!spliced.task_name.empty()) text += fmt::format("  task: {}\n", spliced.task_name);
  if (spliced.truncated) text += "  (truncated)\n";
  for (const native::SplicedFrame& frame : std::views::reverse(spliced.frames))
    text += describe_address(address_space_, frame.address);
  return text;
}

}  // namespace stackwire::replay
