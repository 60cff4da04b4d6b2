#include "profile/formats/perf/script_stacks.h"

#include <algorithm>
#include <utility>

#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/formats/input/parsing.h"
#include "profile/native/symbols/demangle.h"
#include "profile/native/symbols/v8_names.h"

namespace stackwire::perf {

void ScriptStacks::append_frames(std::string_view lines) {
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    if (const std::optional<ScriptFrame> frame = parse_script_frame(line)) {
      chain_.push_back(*frame);
    } else if (!chain_.empty() && line.find("(inlined)") != std::string_view::npos) {
      chain_.back().inlined = true;  // With -F +srcline, "(inlined)" is on the source line.
    }
  }
}

void ScriptStacks::read_frames(const ScriptEntry& sample) {
  chain_.clear();
  append_frames(sample.body);
  if (!chain_.empty()) return;
  if (const auto frame = parse_frame_in_header(sample.header.rest)) chain_.push_back(*frame);
}

FunctionId ScriptStacks::function_of(const ScriptFrame& frame) {
  constexpr std::uint64_t kKernelHalf = std::uint64_t{0xFFFF} << 48;
  const bool is_kernel = frame.address >= kKernelHalf || frame.file.starts_with("[kernel") ||
                         frame.file.ends_with(".ko");
  const FunctionKind kind = is_kernel ? FunctionKind::kernel : FunctionKind::native;
  // simpleperf writes "unknown" without the brackets.
  const auto is_unknown = [](std::string_view text) {
    return text.empty() || text == "[unknown]" || text == "unknown";
  };
  const std::string_view library = is_unknown(frame.file) ? "" : file_name(frame.file);
  if (is_unknown(frame.symbol)) {
    const std::string name = library.empty() ? "[unknown]" : address_name(library, frame.address);
    return builder_.function({.kind = kind, .name = name, .library = library});
  }
  const auto [known, added] = functions_.try_emplace({frame.symbol, frame.file});
  if (!added) return known->second;
  if (const std::optional<Function> script = native::parse_v8_name(frame.symbol)) {
    return known->second = builder_.function(view(*script));
  }
  const std::string name =
      native::without_outer_parameters(native::demangle(native::source_name(frame.symbol)));
  return known->second = builder_.function({.kind = kind, .name = name, .library = library});
}

StackId ScriptStacks::stack_of(const ScriptEntry& sample, bool is_cut) {
  read_frames(sample);
  if (chain_.empty()) chain_.emplace_back();
  roots_.emplace(chain_.back().symbol, chain_.back().file);
  if (chain_.back().symbol == "(cookie)") {
    const auto user_frames = deferred_.find(chain_.back().address);
    chain_.pop_back();
    is_cut |= user_frames == deferred_.end();
    if (!is_cut) append_frames(user_frames->second);
  } else {
    is_cut |=
        std::cmp_equal(std::ranges::count(chain_, false, &ScriptFrame::inlined), max_chain_length_);
  }

  StackId stack = builder_.stack({}, is_cut);
  for (std::size_t i = chain_.size(); i-- > 0;) {
    ScriptFrame& frame = chain_[i];
    if (frame.inlined && i + 1 < chain_.size() && chain_[i + 1].address == frame.address) {
      frame.file = chain_[i + 1].file;
      if (!with_inlines_) continue;
    }
    stack = builder_.stack(stack, function_of(frame));
  }
  return stack;
}

bool ScriptStacks::ends_in_known_root(const ScriptEntry& sample) {
  read_frames(sample);
  return !chain_.empty() && roots_.contains({chain_.back().symbol, chain_.back().file});
}

}  // namespace stackwire::perf
