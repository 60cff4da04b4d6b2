#include "profile/runtimes/cpython/await_chain.h"

#include "profile/runtimes/cpython/variables.h"

namespace stackwire::runtimes::cpython {
namespace {

struct GeneratorFrame {
  std::uint64_t address = 0;
  std::uint64_t slots = 0;
};

/// Before 3.11 a generator points to a `PyFrameObject`, which has the state.
std::optional<GeneratorFrame> frame_object_of(const Pages& pages, const PythonLayout& layout,
                                              std::uint64_t generator) {
  constexpr std::uint64_t kValueStack = 64;
  constexpr std::uint64_t kStackTopIn39 = 72;
  constexpr std::uint64_t kStackDepthIn310 = 80;
  constexpr std::uint64_t kStateIn310 = 108;
  const std::uint64_t frame = pages.at(generator + layout.generator.frame);
  std::uint64_t end = 0;
  if (layout.minor == 9) {
    end = pages.at(frame + kStackTopIn39);
  } else if (pages.at<std::int8_t>(frame + kStateIn310) < 0) {
    end = pages.at(frame + kValueStack) +
          std::uint64_t{8} * pages.at<std::uint32_t>(frame + kStackDepthIn310);
  }
  if (end == 0) return std::nullopt;
  return GeneratorFrame{frame, (end - frame - layout.frame.localsplus) / 8};
}

/// Returns nothing if the generator runs or has ended.
std::optional<GeneratorFrame> suspended_frame_of(const Pages& pages, const PythonLayout& layout,
                                                 std::uint64_t generator) {
  if (layout.minor < 11) return frame_object_of(pages, layout, generator);
  // The states of Include/internal/pycore_frame.h are in order, from new to cleared.
  const int executing = layout.minor >= 15 ? 4 : 0;
  if (pages.at<std::int8_t>(generator + layout.generator.frame_state) >= executing)
    return std::nullopt;
  // The frame has the number of its slots here, and from 3.14 their end.
  constexpr std::uint64_t kStackTop = 64;
  const std::uint64_t frame = generator + layout.generator.frame;
  return GeneratorFrame{frame,
                        layout.minor >= 14
                            ? (pages.at(frame + kStackTop) - frame - layout.frame.localsplus) / 8
                            : pages.at<std::uint32_t>(frame + kStackTop)};
}

/// Whether the object only passes calls on to the generator or the coroutine in its first field.
bool is_wrapper(std::string_view type) {
  return type == "coroutine_wrapper" || type == "async_generator_asend" ||
         type == "async_generator_athrow" || type == "anext_awaitable";
}

}  // namespace

bool append_await_chain(const Objects& objects, const PythonExports& exports, Codes& codes,
                        const Pages& pages, std::uint64_t coroutine,
                        std::vector<SuspendedFrame>& chain) {
  constexpr std::uint64_t kMostSlots = 4096;
  const PythonLayout& layout = objects.layout();
  const std::size_t before = chain.size();
  std::uint64_t awaited = coroutine;
  for (std::size_t left = 2 * native::kMaxTaskFrames;
       left > 0 && chain.size() < native::kMaxTaskFrames; --left) {
    const std::uint64_t type = objects.type_of(awaited);
    if (type != exports.coroutine_type && type != exports.generator_type &&
        type != exports.async_generator_type) {
      if (!is_wrapper(objects.type_name(awaited))) break;
      awaited = objects.field(awaited, 0);
      continue;
    }
    const std::optional<GeneratorFrame> found = suspended_frame_of(pages, layout, awaited);
    std::optional<PythonFrame> frame = found ? codes.frame_at(found->address, pages) : std::nullopt;
    if (!found || !frame || found->slots > kMostSlots) break;
    chain.push_back({found->address, std::move(*frame), found->slots});
    // What it awaits is the last of its values. From 3.15 an index lies above that.
    const std::uint64_t from_end = layout.minor >= 15 ? 2 : 1;
    if (found->slots < variable_count(objects, found->address) + from_end) break;
    awaited = slot_of(objects, found->address, found->slots - from_end);
  }
  return chain.size() > before;
}

}  // namespace stackwire::runtimes::cpython
