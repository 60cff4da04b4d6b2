#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "profile/base/error.h"
#include "profile/formats/perf/description.h"
#include "profile/formats/perf/events.h"
#include "profile/formats/perf/perf.h"
#include "profile/formats/perf/record_sorter.h"
#include "profile/formats/perf/record_stream.h"
#include "profile/formats/reading/end_to_end.h"
#include "profile/native/record_resolver.h"

namespace stackwire {
namespace perf {
namespace {

class PerfDataReader {
 public:
  PerfDataReader(Input& input, ProfileBuilder& builder)
      : input_(input),
        builder_(builder),
        sorter_([this](native::Record& record) { interpret(record); }) {}

  void read() {
    constexpr std::uint64_t kPipeHeaderBytes = 16;
    const std::string_view file = input_.data();
    const bool is_pipe = native::load<std::uint64_t>(file, 8) == kPipeHeaderBytes;
    RecordStream stream(is_pipe ? file.substr(kPipeHeaderBytes)
                                : description_.read_file_header(file));
    while (const std::optional<RecordStream::Entry> entry = stream.next()) {
      const std::uint32_t type = *native::load<std::uint32_t>(entry->bytes, 0);
      if (type < static_cast<std::uint32_t>(ToolRecord::attributes)) {
        add_kernel_record(*entry, type);
      } else if (ToolRecord{type} == ToolRecord::finished_round) {
        sorter_.end_round();
      } else if (is_pipe && !resolver_) {
        description_.read_pipe_record(entry->bytes);
      }
      input_.reached(stream.rest().begin());
      input_.done_with(stream.rest().begin());
    }
    if (!resolver_) begin();
    sorter_.finish();
    resolver_->close_batch(last_time_);
    if (description_.cut_short || !stream.ended_cleanly()) {
      builder_.lose(loss::kInputCutShort);
      builder_.warn(fmt::format("{} is cut short or damaged. Its records were read up to byte {}.",
                                input_.name(), stream.rest().data() - file.data()));
    }
  }

 private:
  /// Once the events are all described.
  void begin() {
    description_.complete();
    const std::vector<Event>& events = description_.events;
    std::vector<std::string> names;
    for (const Event& event : events) {
      if (!is_switch_sample(event)) names.push_back(event.name);
    }
    const std::string name = choose_event(names, input_.options().event, builder_);
    const auto chosen = std::ranges::find(events, name, &Event::name);
    const Event& event = chosen == events.end() ? events.front() : *chosen;
    for (const Event& other : events) {
      is_read_.push_back(same_event(other.name, name) || is_switch_sample(other));
    }

    sample_type_ = event.layout.sample_type;
    timing_.pacing = description_.samples_switches ? Pacing::marks_idle
                     : is_clock_event(name)        ? Pacing::cpu_clock
                                                   : Pacing::observed;
    if (event.frequency != 0) timing_.nominal_period = Duration(event.layout.period);
    timing_.with_switches = std::ranges::any_of(events, &Event::with_switches);
    builder_.set_clock(event.on_monotonic_clock ? Clock::monotonic : Clock::own);
    if ((sample_type_ & PERF_SAMPLE_TIME) == 0) mark_untimed(builder_);
    if (description_.is_hiperf) builder_.set_format("hiperf");
    binaries_.emplace(input_.options().symbols, std::move(description_.binaries));
    resolver_.emplace(*binaries_, timing_, builder_);
  }

  [[nodiscard]] bool is_switch_sample(const Event& event) const {
    return description_.samples_switches && event.name.ends_with("sched_switch");
  }

  void add_kernel_record(const RecordStream::Entry& entry, std::uint32_t type) {
    // A pipe goes on describing its events after the first few mappings, but not after a sample.
    if (!resolver_ && type == PERF_RECORD_SAMPLE) begin();
    if (description_.events.empty()) throw Error("it has records before it describes any event");
    const Event& event = description_.event_of(entry.bytes);
    if (type == PERF_RECORD_SAMPLE && !is_read_[&event - description_.events.data()]) return;
    std::optional<native::Record> record = native::decode_record(entry.bytes, event.layout);
    if (!record) return;
    if (event.layout.sample_id_all) {
      sorter_.add(std::move(*record), entry);
    } else {
      interpret(*record);  // Only samples have times, so the file's order is all there is.
    }
  }

  void interpret(native::Record& record) {
    if (!resolver_) begin();
    if (auto* sample = std::get_if<native::SampleRecord>(&record.body)) {
      if ((sample_type_ & PERF_SAMPLE_TID) == 0) record.pid = record.tid = last_mapped_pid_;
      if ((sample_type_ & PERF_SAMPLE_TIME) == 0) record.time = next_made_up_time(*sample);
      if (!description_.stacks.expand(record.pid, *sample)) builder_.lose(loss::kUnknownNode);
    } else if (std::holds_alternative<native::MapRecord>(record.body) && record.pid > 0) {
      last_mapped_pid_ = record.pid;
    }
    if (record.time <= Timestamp(kMaxTime)) last_time_ = std::max(last_time_, record.time);
    resolver_->add(record);
  }

  /// Samples with no times are laid end to end.
  Timestamp next_made_up_time(const native::SampleRecord& sample) const {
    constexpr std::uint64_t kUnknownPeriod = 1'000'000;
    const std::uint64_t period =
        timing_.pacing == Pacing::cpu_clock ? sample.period : kUnknownPeriod;
    return last_time_ + Duration(std::min<std::uint64_t>(period, kMaxTime.count()));
  }

  Input& input_;
  ProfileBuilder& builder_;
  Description description_;
  RecordSorter sorter_;
  std::vector<bool> is_read_;
  std::uint64_t sample_type_ = 0;
  native::RecordResolver::Timing timing_;
  std::optional<native::Binaries> binaries_;
  std::optional<native::RecordResolver> resolver_;
  std::int32_t last_mapped_pid_ = 0;
  Timestamp last_time_;
};

}  // namespace
}  // namespace perf

bool is_perf_data(Input& input) {
  if (input.data().starts_with("2ELIFREP")) {
    throw Error(
        "it is a perf.data of a big-endian machine. Run perf script there, and read its output");
  }
  return input.data().starts_with("PERFILE2");
}

void read_perf_data(Input& input, ProfileBuilder& builder) {
  perf::PerfDataReader(input, builder).read();
}

}  // namespace stackwire
