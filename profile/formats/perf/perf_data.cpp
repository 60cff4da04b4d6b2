#include <linux/perf_event.h>

#include <algorithm>
#include <set>
#include <utility>

#include "profile/base/budget.h"
#include "profile/base/error.h"
#include "profile/capture/record_resolver.h"
#include "profile/formats/perf/call_chains.h"
#include "profile/formats/perf/description.h"
#include "profile/formats/perf/events.h"
#include "profile/formats/perf/file_unwinder.h"
#include "profile/formats/perf/idle_tasks.h"
#include "profile/formats/perf/naming_thread.h"
#include "profile/formats/perf/perf.h"
#include "profile/formats/perf/record_files.h"
#include "profile/formats/perf/record_sorter.h"
#include "profile/formats/perf/record_stream.h"
#include "profile/formats/perf/weights.h"
#include "profile/formats/to_samples/end_to_end.h"

namespace stackwire {
namespace perf {
namespace {

constexpr DiagnosticKind kSamplesInFolder{"samples_in_folder",
                                          "The samples of this recording are in the other files of "
                                          "its folder. Open the folder instead of this file."};

std::uint32_t type_of(std::string_view record) { return *native::load<std::uint32_t>(record, 0); }

bool is_kernel_record(std::string_view record) {
  return type_of(record) < static_cast<std::uint32_t>(ToolRecord::attributes);
}

/// Decodes the kernel's records, and keeps the samples of one event.
class EventDecoder {
 public:
  explicit EventDecoder(const Description& description) : description_(description) {}

  /// Must be called before the first sample. `is_read` has a flag for each event.
  void choose(std::vector<bool> is_read) { is_read_ = std::move(is_read); }

  std::optional<native::Record> decode(std::string_view bytes) {
    const Event& event = description_.event_of(bytes);
    const bool has_counters = (event.layout.sample_type & PERF_SAMPLE_READ) != 0;
    if (type_of(bytes) == PERF_RECORD_SAMPLE && !has_counters && !is_read(event))
      return std::nullopt;
    std::optional<native::Record> record = native::decode_record(bytes, event.layout);
    auto* sample = record ? std::get_if<native::SampleRecord>(&record->body) : nullptr;
    if (sample == nullptr) return record;
    if (event.max_chain_length != 0) sample->max_chain_length = event.max_chain_length;
    if ((event.layout.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) == 0)
      sample->branches = {};
    if (has_counters) sample->period = counted_since_last(event, record->tid, *sample);
    return has_counters && sample->period == 0 ? std::nullopt : record;
  }

 private:
  [[nodiscard]] bool is_read(const Event& event) const {
    return is_read_[&event - description_.events.data()];
  }

  /// In leader sampling, one event takes the samples and reads the counters of its whole group. A
  /// sample's weight is then what the chosen event has counted since the previous sample.
  std::uint64_t counted_since_last(const Event& leader, std::int32_t tid,
                                   const native::SampleRecord& sample) {
    std::uint64_t counted = 0;
    for (const auto [id, total] : native::counter_values(sample, leader.layout.read_format)) {
      const Event* event = description_.event_with_id(id);
      if (!is_read(event != nullptr ? *event : leader)) continue;
      const std::uint64_t before = std::exchange(totals_[{id, leader.inherited ? tid : 0}], total);
      // A thread that got the id of an earlier one counts from zero.
      counted += total >= before ? total - before : total;
    }
    return counted;
  }

  const Description& description_;
  std::vector<bool> is_read_;
  boost::unordered_flat_map<std::pair<std::uint64_t, std::int32_t>, std::uint64_t> totals_;
};

class PerfDataReader {
 public:
  PerfDataReader(Input& input, ProfileBuilder& builder)
      : input_(input),
        builder_(builder),
        sorter_([this](native::Record& record, const native::Record* next) {
          if (next != nullptr && unwinder_) unwinder_->prefetch(*next);
          interpret(record);
        }) {}

  void read() {
    constexpr std::uint64_t kPipeHeaderBytes = 16;
    const std::string_view file = input_.data();
    const bool is_pipe = native::load<std::uint64_t>(file, 8) == kPipeHeaderBytes;
    records_ = is_pipe ? file.substr(kPipeHeaderBytes) : description_.read_file_header(file);
    const bool has_parts = !input_.options().perf_data_parts.empty();
    if (description_.is_in_folder && !has_parts) {
      builder_.warn(kSamplesInFolder());
    }
    RecordFiles files(input_, records_);
    while (const std::optional<RecordStream::Entry> entry = files.next()) {
      if (is_kernel_record(entry->bytes)) {
        files.note_time(add_kernel_record(*entry));
      } else if (ToolRecord{type_of(entry->bytes)} == ToolRecord::finished_round) {
        if (!has_parts) sorter_.end_round();  // A round covers only its own file.
      } else if (is_pipe && !resolver_) {
        description_.read_pipe_record(entry->bytes);
      }
    }
    if (!resolver_) begin();
    sorter_.finish();
    naming_->flush();
    unwinder_.reset();  // Its tables are freed while the naming thread catches up.
    naming_->finish();
    builder_.lose(loss::kUnknownNode, unknown_stacks_);
    builder_.lose(loss::kLostByKernel, lost_in_all_ - std::min(overflowed_, lost_in_all_));
    resolver_->close_batch(last_time_);
    for (const Diagnostic& damage : files.damage(description_.cut_short)) {
      builder_.lose(loss::kInputCutShort);
      builder_.warn(damage);
    }
  }

 private:
  /// Prepares to read samples. Call it once all events have been described.
  void begin() {
    description_.complete();
    const std::vector<Event>& events = description_.events;
    const std::string name =
        choose_event(events_to_choose_from(), input_.options().event, builder_);
    const auto chosen = std::ranges::find(events, name, &Event::name);
    const Event& event = chosen == events.end() ? events.front() : *chosen;
    std::vector<bool> is_read;
    is_read.reserve(events.size());
    for (const Event& other : events)
      is_read.push_back(same_event(other.name, name) || is_switch_sample(other));
    decoder_.choose(std::move(is_read));

    sample_type_ = event.layout.sample_type;
    scale_ = PeriodScale(event.name, /*has_periods=*/true);
    if (scale_.needs_rate() && !description_.samples_switches) measure_rate();
    builder_.set_clock(event.on_monotonic_clock ? Clock::monotonic : Clock::own);
    if ((sample_type_ & PERF_SAMPLE_TIME) == 0) mark_untimed(builder_);
    if (description_.is_hiperf) builder_.set_format("hiperf");
    description_.binaries.ended = input_.options().symbols.files->time_of_recording(input_.name());
    unwinder_.emplace(input_.options().symbols.files, description_.binaries);
    binaries_.emplace(input_.options().symbols, std::move(description_.binaries));
    resolver_.emplace(
        *binaries_,
        native::Ledger::Options{
            .pacing = description_.samples_switches ? Pacing::marks_idle : Pacing::cpu_clock,
            .with_switches = std::ranges::any_of(events, &Event::with_switches)},
        builder_);
    resolver_->add({.body = native::NameRecord{"swapper"}});
    naming_.emplace([this](const native::Record& record, const native::WalkedStack* stack) {
      add_to_profile(record, stack);
    });
  }

  /// Unless the user has chosen an event, those without samples are left out.
  std::vector<std::string> events_to_choose_from() {
    std::vector<std::string> names;
    for (const Event& event : description_.events) {
      if (!is_switch_sample(event) && bare_event_name(event.name) != "dummy")
        names.push_back(event.name);
    }
    if (names.size() < 2 || !input_.options().event.empty()) return names;
    const std::set<std::string_view> empty = events_without_samples({names.begin(), names.end()});
    std::vector<std::string> sampled = names;
    std::erase_if(sampled, [&](const std::string& name) { return empty.contains(name); });
    return sampled.empty() ? names : sampled;
  }

  /// This pass ends as soon as each of the events has had a sample.
  std::set<std::string_view> events_without_samples(std::set<std::string_view> names) {
    for (RecordFiles files(input_, records_); const auto entry = files.next();) {
      if (type_of(entry->bytes) != PERF_RECORD_SAMPLE) continue;
      const Event& event = description_.event_of(entry->bytes);
      // In leader sampling, the other events of the group are read from the leader's samples.
      if ((event.layout.sample_type & PERF_SAMPLE_READ) != 0) return {};
      names.erase(event.name);
      if (names.empty()) break;
    }
    return names;
  }

  [[nodiscard]] bool is_switch_sample(const Event& event) const {
    return description_.samples_switches && event.name.ends_with("sched_switch");
  }

  /// Measures the event's rate in a separate pass, since the weight of the first sample depends on
  /// it.
  void measure_rate() {
    RateMeter meter;
    EventDecoder decoder = decoder_;
    bool has_samples = false;
    for (RecordFiles files(input_, records_); const auto entry = files.next();) {
      if (type_of(entry->bytes) != PERF_RECORD_SAMPLE) continue;
      const std::optional<native::Record> record = decoder.decode(entry->bytes);
      const auto* sample = record ? std::get_if<native::SampleRecord>(&record->body) : nullptr;
      if (sample == nullptr) continue;
      has_samples = true;
      meter.add(record->tid, record->time, sample->period);
    }
    if (has_samples) scale_.set_rate(meter.rate(), builder_);
  }

  /// Returns the record's time, or zero.
  Timestamp add_kernel_record(const RecordStream::Entry& entry) {
    // A pipe goes on describing its events after the first few mappings, but not after a sample.
    if (!resolver_ && type_of(entry.bytes) == PERF_RECORD_SAMPLE) begin();
    if (description_.events.empty())
      throw Error("the recording has records before the description of its events");
    std::optional<native::Record> record = decoder_.decode(entry.bytes);
    if (!record || is_total_of_losses(*record, entry.bytes)) return {};
    const Timestamp time = record->time;
    if (description_.events.front().layout.sample_id_all) {
      sorter_.add(std::move(*record), entry);
    } else {
      interpret(*record);  // Only samples have times, so the file's order is all there is.
    }
    return time;
  }

  /// From version 6.1, perf ends a file with each event's total of lost samples, in records that
  /// have no time. The totals include what the kernel has reported as overflows of its buffer.
  bool is_total_of_losses(const native::Record& record, std::string_view bytes) {
    const auto* lost = std::get_if<native::LossRecord>(&record.body);
    if (lost == nullptr || lost->cause != loss::kLostByKernel) return false;
    if (type_of(bytes) == PERF_RECORD_LOST) overflowed_ += lost->count;
    if (type_of(bytes) == PERF_RECORD_LOST || record.time != Timestamp{}) return false;
    lost_in_all_ += lost->count;
    return true;
  }

  void interpret(native::Record& record) {
    if (!resolver_) begin();
    auto* sample = std::get_if<native::SampleRecord>(&record.body);
    if (sample != nullptr) complete_sample(record, *sample);
    if (std::holds_alternative<native::MapRecord>(record.body) && record.pid > 0)
      last_mapped_pid_ = record.pid;
    if (record.time <= Timestamp(kMaxTime)) last_time_ = std::max(last_time_, record.time);
    if (sample != nullptr) {
      input_.read_again(sample->stack);
      const native::WalkedStack& stack = unwinder_->walk(record);
      // The budget is this thread's, so it pays for the frames that the naming thread interns.
      budget::spend(stack.user_frames.size() + stack.kernel_frames.size());
      naming_->add_sample(record, stack);
    } else {
      unwinder_->follow(record);
      naming_->add(std::move(record));
    }
  }

  /// Runs on the naming thread, which alone may use the builder while it lives.
  void add_to_profile(const native::Record& record, const native::WalkedStack* stack) {
    if (stack == nullptr) {
      resolver_->add(record);
    } else if (record.tid == 0 && (sample_type_ & PERF_SAMPLE_TID) != 0 && scale_.is_time()) {
      const auto& sample = std::get<native::SampleRecord>(record.body);
      idle_tasks_.add_sample(sample.cpu, {record.time}, sample.period);
    } else {
      resolver_->add_sample(record, *stack, LabelSetId::none);
    }
  }

  void complete_sample(native::Record& record, native::SampleRecord& sample) {
    sample.period = scale_.weight(sample.period);
    if ((sample_type_ & PERF_SAMPLE_TID) == 0) record.pid = record.tid = last_mapped_pid_;
    if ((sample_type_ & PERF_SAMPLE_TIME) == 0)
      record.time = synthetic_times_.next(scale_, sample.period);
    if (!description_.stacks.expand(record.pid, sample)) ++unknown_stacks_;
    if (CallChains::is_deferred(sample)) {
      // A thread can move to another CPU in the kernel, so its chain may be anywhere in the files.
      if (!std::exchange(has_deferred_chains_, true)) {
        for (RecordFiles files(input_, records_); const auto entry = files.next();)
          chains_.add_deferred(entry->bytes);
      }
      chains_.join_deferred(sample);
    }
    chains_.join_branches(sample, description_.max_branches);
  }

  Input& input_;
  ProfileBuilder& builder_;
  Description description_;
  std::string_view records_;
  EventDecoder decoder_{description_};
  RecordSorter sorter_;
  std::uint64_t sample_type_ = 0;
  PeriodScale scale_{"", false};
  SyntheticTimes synthetic_times_;
  IdleTasks idle_tasks_{builder_};
  CallChains chains_;
  bool has_deferred_chains_ = false;
  std::optional<native::Binaries> binaries_;
  std::optional<native::RecordResolver> resolver_;
  std::int32_t last_mapped_pid_ = 0;
  Timestamp last_time_;
  std::uint64_t unknown_stacks_ = 0;
  std::uint64_t overflowed_ = 0;
  std::uint64_t lost_in_all_ = 0;
  std::optional<FileUnwinder> unwinder_;
  /// This member is last, so that its thread ends before anything that it uses is destroyed.
  std::optional<NamingThread> naming_;
};

}  // namespace
}  // namespace perf

bool is_perf_data(Input& input) {
  if (input.data().starts_with("2ELIFREP")) {
    throw Error(
        "this perf.data is from a big-endian machine, which stackwire cannot read; run perf script "
        "on that machine and open its output");
  }
  return input.data().starts_with("PERFILE2");
}

void read_perf_data(Input& input, ProfileBuilder& builder) {
  perf::PerfDataReader(input, builder).read();
}

}  // namespace stackwire
