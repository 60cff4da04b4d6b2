#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "profile/base/text.h"
#include "profile/formats/perf/events.h"
#include "profile/formats/perf/perf.h"
#include "profile/formats/perf/script_lines.h"
#include "profile/formats/reading/end_to_end.h"
#include "profile/formats/reading/parsing.h"
#include "profile/native/symbols/demangle.h"
#include "profile/native/thread_tracker.h"

namespace stackwire {
namespace perf {
namespace {

constexpr std::string_view kRecordPrefix = "PERF_RECORD_";

bool is_blank_or_comment(std::string_view line) {
  return line.find_first_not_of(" \t") == std::string_view::npos || line == "#" || line == "#\r" ||
         line.starts_with("# ");
}

class ScriptReader {
 public:
  ScriptReader(Input& input, ProfileBuilder& builder)
      : input_(input), builder_(builder), threads_(survey(), builder) {}

  void read() {
    std::size_t number = 0;
    for (std::string_view text = input_.data(); !text.empty();) {
      const std::string_view line = take_line(text);
      input_.reached(text.begin());
      ++number;
      if (read_line(line)) continue;
      if (!builder_.draft().losses.contains(loss::kBadRecord)) {
        builder_.warn(
            fmt::format("Line {} is the first that perf script cannot have printed.", number));
      }
      builder_.lose(loss::kBadRecord);
    }
    end_sample();
    threads_.close_batch(last_time_);
  }

 private:
  /// A first pass, because which event is read decides how long samples last.
  native::ThreadTracker::Timing survey() {
    constexpr std::size_t kMaxEventNames = 4096;
    native::ThreadTracker::Timing timing;
    std::vector<std::string> names;
    bool has_periods = false;
    for (std::string_view text = input_.data(); !text.empty();) {
      const std::string_view line = take_line(text);
      const std::optional<ScriptHeader> header =
          line.starts_with("# ") ? std::nullopt : parse_script_header(line);
      if (!header) continue;
      timing.with_switches |= header->rest.starts_with("PERF_RECORD_SWITCH");
      if (header->rest.starts_with(kRecordPrefix)) continue;
      has_periods |= header->period.has_value();
      if (!header->time) mark_untimed(builder_);
      if (names.size() < kMaxEventNames && std::ranges::count(names, header->event) == 0) {
        names.emplace_back(header->event);
      }
    }
    event_ = choose_event(names, input_.options().event, builder_);
    is_cpu_clock_ = has_periods && is_clock_event(event_);
    timing.pacing = is_cpu_clock_ ? Pacing::cpu_clock : Pacing::observed;
    return timing;
  }

  /// False if it is none of perf's.
  bool read_line(std::string_view line) {
    if (is_blank_or_comment(line)) {
      end_sample();
    } else if (const std::optional<ScriptHeader> header = parse_script_header(line)) {
      end_sample();
      if (header->rest.starts_with(kRecordPrefix)) {
        read_record(*header);
      } else {
        sample_ = header;
      }
    } else if (line[0] != ' ' && line[0] != '\t') {
      end_sample();
      return false;
    } else if (const std::optional<ScriptFrame> frame =
                   sample_ ? parse_script_frame(line) : std::nullopt) {
      chain_.push_back(*frame);
    } else if (!chain_.empty() && line.find("(inlined)") != std::string_view::npos) {
      chain_.back().inlined = true;  // With source lines, the word moves to theirs.
    }
    return true;
  }

  native::Record record_of(const ScriptHeader& header, Duration length) {
    const Timestamp time = header.time.value_or(std::min(last_time_ + length, Timestamp(kMaxTime)));
    last_time_ = std::max(last_time_, time);
    // By default perf prints no pid, and then nothing says which threads belong together.
    if (!header.pid) builder_.set_name(builder_.process(0), "perf");
    native::Record record{time, header.pid.value_or(0), header.tid};
    if (!header.thread_name.empty()) threads_.rename(record, header.thread_name);
    return record;
  }

  void read_record(const ScriptHeader& header) {
    using To = native::SwitchRecord::To;
    const std::string_view text = header.rest.substr(kRecordPrefix.size());
    const auto has = [&](std::string_view word) {
      return text.find(word) != std::string_view::npos;
    };
    if (text.starts_with("SWITCH")) {
      threads_.switch_to(record_of(header, {}), !has(" OUT")     ? To::running
                                                : has("preempt") ? To::preempted
                                                                 : To::blocked);
    } else if (text.starts_with("EXIT")) {
      threads_.exit(record_of(header, {}));
    } else if (text.starts_with("LOST ")) {
      const std::string_view count = without_blanks(text);
      builder_.lose(loss::kLostByKernel,
                    parse_number<std::uint64_t>(count.substr(count.rfind(' ') + 1)).value_or(1));
    }
  }

  FunctionId frame_of(const ScriptFrame& frame) {
    constexpr std::uint64_t kKernelHalf = std::uint64_t{0xFFFF} << 48;
    const bool is_kernel = frame.address >= kKernelHalf || frame.file.starts_with("[kernel") ||
                           frame.file.ends_with(".ko");
    const std::string_view library = frame.file == "[unknown]" ? "" : file_name(frame.file);
    const bool is_named = !frame.symbol.empty() && frame.symbol != "[unknown]";
    const std::string name = is_named          ? native::without_outer_parameters(frame.symbol)
                             : library.empty() ? "[unknown]"
                                               : fmt::format("{}+{:#x}", library, frame.address);
    return builder_.function({.kind = is_kernel ? FunctionKind::kernel : FunctionKind::native,
                              .name = name,
                              .library = library});
  }

  StackId stack_of_chain() {
    StackId stack = StackId::idle;
    for (std::size_t i = chain_.size(); i-- > 0;) {
      ScriptFrame& frame = chain_[i];
      if (frame.inlined && i + 1 < chain_.size() && chain_[i + 1].address == frame.address) {
        frame.file = chain_[i + 1].file;
        if (!input_.options().symbols.with_inlines) continue;
      }
      stack = builder_.stack(stack, frame_of(frame));
    }
    return stack;
  }

  void end_sample() {
    const std::optional<ScriptHeader> header = std::exchange(sample_, std::nullopt);
    if (header && same_event(header->event, event_)) {
      if (chain_.empty())
        chain_.push_back(parse_script_frame(header->rest).value_or(ScriptFrame{}));
      const Duration period(
          is_cpu_clock_ ? std::min<std::uint64_t>(header->period.value_or(0), kMaxTime.count())
                        : 0);
      const native::Record record =
          record_of(*header, is_cpu_clock_ ? period : std::chrono::milliseconds(1));
      threads_.add_sample(record, {record.time, stack_of_chain()}, header->period.value_or(1));
    }
    chain_.clear();
  }

  Input& input_;
  ProfileBuilder& builder_;
  std::string event_;
  bool is_cpu_clock_ = false;
  native::ThreadTracker threads_;
  std::optional<ScriptHeader> sample_;
  std::vector<ScriptFrame> chain_;
  Timestamp last_time_;
};

}  // namespace
}  // namespace perf

bool is_perf_script(Input& input) {
  std::string_view text = input.data();
  std::string_view line;
  while (!text.empty() && perf::is_blank_or_comment(line)) line = take_line(text);
  constexpr std::size_t kLongestHeader = 64 << 10;
  const auto header = line.size() > kLongestHeader ? std::nullopt : perf::parse_script_header(line);
  return header &&
         (header->time || (text.starts_with('\t') && perf::parse_script_frame(take_line(text))));
}

void read_perf_script(Input& input, ProfileBuilder& builder) {
  perf::ScriptReader(input, builder).read();
}

}  // namespace stackwire
