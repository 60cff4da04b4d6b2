#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "profile/base/budget.h"
#include "profile/base/scanning.h"
#include "profile/capture/ledger.h"
#include "profile/formats/perf/events.h"
#include "profile/formats/perf/idle_tasks.h"
#include "profile/formats/perf/perf.h"
#include "profile/formats/perf/script_entries.h"
#include "profile/formats/perf/script_stacks.h"
#include "profile/formats/perf/weights.h"
#include "profile/formats/to_samples/end_to_end.h"

namespace stackwire {
namespace perf {
namespace {

constexpr DiagnosticKind kBadPerfScriptLine{
    "bad_perf_script_line",
    "Some lines are not perf script output, and were skipped. The first is line {}."};
constexpr DiagnosticKind kPerfScriptCutShort{
    "perf_script_cut_short", "{} is cut short: it ends inside a sample, on line {}."};

/// Tells whether the times of a text are those of `--deltatime`, where each is the time since the
/// line before. Nothing in the text says so, but other times start above zero or keep growing.
class DeltaTimeDetector {
 public:
  void add(Timestamp time) {
    if (times_++ == 0) starts_at_zero_ = time == Timestamp{};
    decreases_ += time < last_ ? 1 : 0;
    increases_ += time > last_ ? 1 : 0;
    last_ = time;
  }

  [[nodiscard]] bool found() const {
    const bool all_alike = increases_ == 1 && times_ > 2;
    return starts_at_zero_ && (all_alike || decreases_ * 20 > times_);
  }

 private:
  bool starts_at_zero_ = false;
  std::size_t times_ = 0;
  std::size_t decreases_ = 0;
  std::size_t increases_ = 0;
  Timestamp last_;
};

/// The results of a first pass, which decide how every sample is read.
struct ScriptSurvey {
  /// The names of the events, in the order in which they come.
  std::vector<std::string> events;
  bool has_periods = false;
  bool has_chains = false;
  bool has_switches = false;
  bool has_idle_task = false;
  bool lacks_pids = false;
  bool lacks_times = false;
  DeltaTimeDetector delta_times;
};

bool is_idle_task(const ScriptHeader& header) {
  return header.tid ? header.tid == 0 : header.thread_name == "swapper";
}

bool starts_with_frame(std::string_view lines) {
  return parse_script_frame(take_line(lines)).has_value();
}

/// The number in "..., KEY = NUMBER" of the description that `--header` prints for an event.
std::optional<std::size_t> attribute_of(std::string_view preamble, std::string_view event,
                                        std::string_view key) {
  const std::size_t start = preamble.find(fmt::format("# event : name = {}", event));
  if (start == std::string_view::npos) return std::nullopt;
  preamble.remove_prefix(start);
  std::string_view line = take_line(preamble);
  while (!line.empty()) {
    std::string_view field = without_blanks(take_until(line, ','));
    if (take_prefix(field, key) && take_prefix(field, " = "))
      return parse_number<std::size_t>(field);
  }
  return std::nullopt;
}

class PerfScriptReader {
 public:
  PerfScriptReader(Input& input, ProfileBuilder& builder)
      : input_(input),
        builder_(builder),
        stacks_(builder, input.options().symbols.with_inlines),
        survey_(take_survey()),
        event_(choose_event(survey_.events, input.options().event, builder)),
        scale_(event_, survey_.has_periods),
        ledger_({.with_switches = survey_.has_switches}, builder) {}

  void read() {
    if (survey_.lacks_times) mark_untimed(builder_);
    if (scale_.needs_rate() && !survey_.events.empty()) measure_rate();
    if (survey_.has_idle_task) idle_tasks_.process();
    // By default perf prints no pid, and then nothing says which threads belong together.
    if (survey_.lacks_pids) builder_.set_name(builder_.add_process(0), "perf");

    ScriptEntries entries(input_.data());
    if (const auto frames = attribute_of(entries.preamble(), event_, "sample_max_stack"))
      stacks_.set_max_chain_length(*frames);
    for_each_entry(entries, [this](ScriptEntry& entry) {
      if (entry.is_open && ends_early(entry)) {
        add_last_sample(entry);
      } else if (!entry.is_sample()) {
        read_record(entry.header);
      } else if (same_event(entry.header.event, event_)) {
        add_sample(entry, /*is_cut=*/false);
      }
      is_first_entry_ = false;
    });
    ledger_.close_batch(last_time_, true);
    report_damage(entries);
  }

 private:
  ScriptSurvey take_survey() {
    constexpr std::size_t kMaxEventNames = 4096;
    ScriptSurvey survey;
    for (ScriptEntries entries(input_.data()); const auto entry = entries.next();) {
      const ScriptHeader& header = entry->header;
      budget::spend();
      if (header.time) survey.delta_times.add(*header.time);
      if (const auto cookie = entry->deferred_cookie()) stacks_.add_deferred(*cookie, entry->body);
      survey.has_switches |= header.rest.starts_with("PERF_RECORD_SWITCH");
      // A last header with nothing after it may have lost its end, and so look like another event.
      const bool may_be_cut = entry->is_open && entry->body.empty() && !survey.events.empty();
      if (!entry->is_sample() || may_be_cut) continue;
      survey.has_periods |= header.period.has_value();
      survey.has_chains = survey.has_chains || starts_with_frame(entry->body);
      survey.has_idle_task |= is_idle_task(header);
      survey.lacks_pids |= !header.pid;
      survey.lacks_times |= !header.time;
      budget::spend_bytes(survey.events.size() * header.event.size());
      if (survey.events.size() < kMaxEventNames &&
          std::ranges::count(survey.events, header.event) == 0) {
        survey.events.emplace_back(header.event);
      }
    }
    return survey;
  }

  /// Calls `use` for each entry, with delta times converted to absolute times.
  void for_each_entry(ScriptEntries& entries, const auto& use) {
    const bool has_delta_times = survey_.delta_times.found();
    Timestamp now;
    while (std::optional<ScriptEntry> entry = entries.next()) {
      input_.reached(entries.position());
      if (std::optional<Timestamp>& time = entry->header.time; time && has_delta_times) {
        time = now = std::min(now + time->time_since_epoch(), Timestamp(kMaxTime));
      }
      use(*entry);
    }
  }

  void measure_rate() {
    RateMeter meter;
    ScriptEntries entries(input_.data());
    for_each_entry(entries, [&](const ScriptEntry& entry) {
      const ScriptHeader& header = entry.header;
      if (!entry.is_sample() || !header.time || !same_event(header.event, event_)) return;
      meter.add(tid_of(header), *header.time, header.period.value_or(1));
    });
    scale_.set_rate(meter.rate(), builder_);
  }

  /// Without ids, threads are told apart by their names, and numbered from 1.
  std::int32_t tid_of(const ScriptHeader& header) {
    if (header.tid || is_idle_task(header)) return header.tid.value_or(0);
    return tids_by_name_.try_emplace(header.thread_name, tids_by_name_.size() + 1).first->second;
  }

  native::Record record_of(const ScriptHeader& header, Timestamp time, auto body) {
    last_time_ = std::max(last_time_, time);
    native::Record record{time, header.pid.value_or(0), tid_of(header)};
    if (!header.thread_name.empty() && record.tid != 0) {
      ledger_.add(
          {time, record.pid, record.tid, native::NameRecord{std::string(header.thread_name)}});
    }
    record.body = std::move(body);
    return record;
  }

  void read_record(const ScriptHeader& header) {
    using To = native::SwitchRecord::To;
    std::string_view text = without_blanks(header.rest);
    if (!take_prefix(text, "PERF_RECORD_")) return;
    const auto has = [&](std::string_view word) {
      return text.find(word) != std::string_view::npos;
    };
    if (text.starts_with("LOST ")) {
      builder_.lose(loss::kLostByKernel,
                    parse_number<std::uint64_t>(text.substr(text.rfind(' ') + 1)).value_or(1));
    } else if (header.time && text.starts_with("SWITCH")) {
      const To out = has("preempt") ? To::preempted : To::blocked;
      ledger_.add(
          record_of(header, *header.time, native::SwitchRecord{has(" OUT") ? out : To::running}));
    } else if (header.time && text.starts_with("EXIT")) {
      ledger_.add(record_of(header, *header.time, native::ExitRecord{}));
    }
  }

  void add_sample(const ScriptEntry& entry, bool is_cut) {
    const ScriptHeader& header = entry.header;
    const std::uint64_t weight = scale_.weight(header.period.value_or(1));
    const native::Record record =
        record_of(header, header.time ? *header.time : synthetic_times_.next(scale_, weight),
                  native::SampleRecord{.period = weight});
    const Sample sample{record.time, stacks_.stack_of(entry, is_cut)};
    if (record.tid == 0) {
      idle_tasks_.add_sample(header.cpu, sample, weight);
    } else {
      ledger_.add_sample(record, sample);
    }
  }

  [[nodiscard]] std::string_view unfinished_line() const {
    const std::string_view text = input_.data();
    return text.substr(text.find_last_of("\r\n") + 1);
  }

  /// Whether the text was cut inside its last entry. perf ends every line, and puts an empty one
  /// after each chain, but editors remove both. So the entry itself has to look unfinished.
  bool ends_early(const ScriptEntry& last) {
    const std::string_view line = unfinished_line();
    // A cut in the header of the next entry leaves a line that is part of none.
    const bool is_in_entry = line.empty() || line.data() < last.body.data() + last.body.size();
    is_last_line_used_ = is_in_entry;
    if (!last.is_sample() || stacks_.ends_in_known_root(last)) return false;
    const bool is_read = same_event(last.header.event, event_);
    if (survey_.has_chains && !is_first_entry_ && (is_read || last.body.empty())) return true;
    return is_in_entry && !line.empty() && !line.ends_with(')');
  }

  /// Keeps the complete lines of a sample that was cut short.
  void add_last_sample(ScriptEntry& entry) {
    is_cut_short_ = true;
    entry.body = entry.body.substr(0, entry.body.find_last_of("\r\n") + 1);
    if (!entry.body.empty() && same_event(entry.header.event, event_))
      add_sample(entry, /*is_cut=*/true);
  }

  void report_damage(const ScriptEntries& entries) {
    const auto line_number = [text = input_.data()](const char* position) {
      return 1 + std::count(text.data(), position, '\n');
    };
    if (entries.unrecognised_lines() > 0) {
      builder_.warn(kBadPerfScriptLine(line_number(entries.first_unrecognised_line())));
      builder_.lose(loss::kBadRecord, entries.unrecognised_lines());
    }
    const std::string_view line = unfinished_line();
    const bool ends_in_partial_line = !line.empty() && !is_last_line_used_ &&
                                      !line.starts_with('#') && !line.starts_with("PERF_RECORD_");
    if (!is_cut_short_ && !ends_in_partial_line) return;
    builder_.lose(loss::kInputCutShort);
    builder_.warn(kPerfScriptCutShort(input_.name(), line_number(&input_.data().back())));
  }

  Input& input_;
  ProfileBuilder& builder_;
  ScriptStacks stacks_;
  ScriptSurvey survey_;
  std::string event_;
  PeriodScale scale_;
  native::Ledger ledger_;
  IdleTasks idle_tasks_{builder_};
  SyntheticTimes synthetic_times_;
  std::map<std::string_view, std::int32_t> tids_by_name_;
  Timestamp last_time_;
  bool is_first_entry_ = true;
  bool is_last_line_used_ = false;
  bool is_cut_short_ = false;
};

}  // namespace
}  // namespace perf

bool is_perf_script(Input& input) { return perf::ScriptEntries(input.data()).is_recognised(); }

void read_perf_script(Input& input, ProfileBuilder& builder) {
  perf::PerfScriptReader(input, builder).read();
}

}  // namespace stackwire
