#include "profile/runtimes/cpython/codes.h"

#include "profile/runtimes/cpython/line_table.h"
#include "profile/runtimes/jit/script_frames.h"

namespace stackwire::runtimes::cpython {
namespace {

constexpr std::size_t kMaxKnownCodes = 50'000;

/// Returns the offset of a frame's current instruction in its bytecode.
std::int64_t instruction_offset(const PythonLayout& layout, std::uint64_t frame, std::uint64_t code,
                                const Pages& pages) {
  if (layout.minor < 11) {
    const std::int64_t index = pages.at<std::int32_t>(frame + layout.frame.instr_ptr);
    return layout.minor == 10 ? 2 * index : index;
  }
  std::uint64_t bytecode = code + layout.code.code_adaptive;
  if (layout.code.tlbc != 0) {
    // A `_PyCodeArray` has its size and then its entries. The first is the code's own bytecode.
    const std::uint64_t copy = pages.at<std::uint32_t>(frame + layout.frame.tlbc_index);
    if (copy != 0) bytecode = pages.at(pages.at(code + layout.code.tlbc) + 8 + 8 * copy);
  }
  return static_cast<std::int64_t>(pages.at(frame + layout.frame.instr_ptr) - bytecode);
}

}  // namespace

std::uint32_t PythonFrame::line(int minor) const {
  return line_at(minor, code->line_table, std::int64_t{code->function.line} + 1, offset);
}

std::shared_ptr<const Code> Codes::at(std::uint64_t address, const Pages& pages) {
  const PythonLayout& layout = objects_.layout();
  if (pages.at(address + layout.object.type) != code_type_) return nullptr;
  const std::array<std::uint64_t, 4> identity = {
      pages.at(address + layout.code.qualname), pages.at(address + layout.code.filename),
      pages.at(address + layout.code.linetable),
      pages.at<std::uint32_t>(address + layout.code.firstlineno)};
  if (const auto known = codes_.find(address);
      known != codes_.end() && known->second->identity == identity)
    return known->second;

  std::optional<std::string> name = objects_.text(identity[0]);
  std::optional<std::string> file = objects_.text(identity[1]);
  std::optional<std::string> table = objects_.bytes(identity[2]);
  if (!name || !file || !table || identity[3] > INT32_MAX) return nullptr;
  if (codes_.size() >= kMaxKnownCodes) codes_.clear();
  Function function{.name = std::move(*name),
                    .url = url_of_file(*file),
                    .line = static_cast<std::int32_t>(identity[3]) - 1};
  constexpr std::uint32_t kCoroutineFlag = 0x80;
  const bool is_coroutine =
      (pages.at<std::uint32_t>(address + layout.code.flags) & kCoroutineFlag) != 0;
  return codes_[address] = std::make_shared<const Code>(
             Code{std::move(function), std::move(*table), identity, is_coroutine});
}

std::optional<PythonFrame> Codes::frame_at(std::uint64_t frame, const Pages& pages) {
  const PythonLayout& layout = objects_.layout();
  // From 3.14 the pointer's lowest bits are tags for reference counting.
  const std::uint64_t address = pages.at(frame + layout.frame.executable) / 8 * 8;
  std::shared_ptr<const Code> code = at(address, pages);
  if (!code) return std::nullopt;
  return PythonFrame{std::move(code), instruction_offset(layout, frame, address, pages)};
}

}  // namespace stackwire::runtimes::cpython
