#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <protozero/pbf_reader.hpp>

#include "profile/base/budget.h"
#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/formats/pprof/stack_reader.h"
#include "profile/formats/to_samples/end_to_end.h"
#include "profile/formats/to_samples/units.h"

namespace stackwire {
namespace pprof {
namespace {

constexpr DiagnosticKind kDanglingReferences{"dangling_references",
                                             "Some samples refer to locations or strings that are "
                                             "not in the file. It may have been cut short."};

class Reader {
 public:
  Reader(Input& input, ProfileBuilder& builder)
      : input_(input), builder_(builder), end_to_end_(builder) {}

  void read() {
    try {
      read_tables();
      read_header();
      read_sample_types();
      StackReader stacks(tables_, builder_);
      for (const std::string_view bytes : tables_.samples) {
        position_ = bytes.data();
        input_.reached(position_);
        add_sample(Message(bytes), stacks);
      }
    } catch (const protozero::exception& error) {
      const bool cut = dynamic_cast<const protozero::end_of_buffer_exception*>(&error) != nullptr;
      throw Error(fmt::format("byte {}: the pprof data is {}", position_ - input_.data().data(),
                              cut ? "cut short" : "damaged"));
    }
  }

 private:
  /// A metric whose value is that of one column of each sample, times `factor`.
  struct Column {
    MetricId metric{};
    std::size_t index = 0;
    std::int64_t factor = 1;
  };

  void read_tables() {
    protozero::pbf_reader reader(input_.data().data(), input_.data().size());
    for (position_ = input_.data().data(); reader.next(); position_ = reader.data().data()) {
      budget::spend();
      const Field field = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        tables_.add(field, reader.get_uint64());
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        tables_.add(field, std::string_view(view.data(), view.size()));
      } else {
        reader.skip();
      }
    }
    // A file that was cut between two fields is well-formed, and only what it lacks gives it away.
    const auto lacks_name = [&](const Message& type) {
      return std::max(type[value_type::kType], type[value_type::kUnit]) >= tables_.strings.size();
    };
    const auto lacks_text = [&](std::string_view bytes) {
      const Message entry(bytes);
      return std::max(entry[function::kName], entry[function::kFile]) >= tables_.strings.size();
    };
    const auto lacks_path = [&](const Message& binary) {
      return std::max(binary[mapping::kFile], binary[mapping::kBuildId]) >= tables_.strings.size();
    };
    if (std::ranges::any_of(tables_.sample_types, lacks_name) ||
        std::ranges::any_of(tables_.mappings, lacks_path) ||
        std::ranges::any_of(tables_.functions.rows(), lacks_text)) {
      throw Error(fmt::format("byte {}: the pprof data is cut short, and ends before its strings",
                              input_.data().size()));
    }
  }

  void warn_of_missing_parts() { builder_.warn(kDanglingReferences()); }

  [[nodiscard]] std::string text(std::uint64_t index) const {
    const std::string_view found = tables_.string(index);
    budget::spend_bytes(found.size());
    return std::string(found);
  }

  void read_header() {
    const auto number = [&](Field field) {
      return static_cast<std::int64_t>(tables_.numbers.at(field));
    };
    PprofHeader header{
        .time_nanos = number(profile::kTime),
        .duration_nanos = std::clamp<std::int64_t>(number(profile::kDuration), 0, kMaxTime.count()),
        .period_type = text(tables_.period_type[value_type::kType]),
        .period_unit = text(tables_.period_type[value_type::kUnit]),
        .period = number(profile::kPeriod),
        .default_sample_type = text(tables_.numbers[profile::kDefaultSampleType])};
    constexpr std::size_t kMaxComments = 1000;
    tables_.comments.resize(std::min(tables_.comments.size(), kMaxComments));
    for (const std::uint64_t comment : tables_.comments) {
      header.comments.emplace_back(utf8_prefix(tables_.string(comment), kMaxTextBytes));
    }
    builder_.set_pprof_header(std::move(header));
  }

  void read_sample_types() {
    for (const Message& type : tables_.sample_types) {
      const std::string stated = text(type[value_type::kUnit]);
      const auto [unit, factor] = scaled_unit(stated);
      std::string name = text(type[value_type::kType]);
      if ((name == kSamplesType || name == "sample") && unit == Unit::count)
        count_column_ = columns_.size();
      // Two columns of one name must not be added up.
      if (builder_.draft().find_metric(name)) name += fmt::format("_{}", columns_.size() + 1);
      columns_.push_back({builder_.metric({name, unit, stated.empty() ? "count" : stated}),
                          columns_.size(), factor});
    }
    add_time_from_period();
  }

  /// Some profilers only count samples, and state how long the time between two is.
  void add_time_from_period() {
    const std::optional<PprofHeader>& header = builder_.draft().pprof;
    if (!header || !count_column_ ||
        std::ranges::any_of(builder_.draft().metrics, &Metric::is_time))
      return;
    const auto [unit, factor] = scaled_unit(header->period_unit);
    // No profiler samples this seldom. Some converters put the length of the recording, or a
    // number in another unit, in this field.
    constexpr Duration kLongestPeriod = std::chrono::minutes(1);
    if (unit != Unit::nanoseconds || header->period <= 0 ||
        header->period > kLongestPeriod.count() / factor ||
        counts_exceed(kMaxTotal / (header->period * factor))) {
      return;
    }
    const std::string_view name =
        header->period_type.starts_with(kWallMetric) ? kWallMetric : kCpuMetric;
    columns_.push_back(
        {builder_.metric({std::string(name)}), *count_column_, header->period * factor});
  }

  /// Whether the counts of all samples add up to more than `limit`.
  bool counts_exceed(std::int64_t limit) {
    double total = 0;
    for (const std::string_view bytes : tables_.samples) {
      position_ = bytes.data();
      const std::vector<std::uint64_t> values = Message(bytes).numbers(sample::kValue);
      if (*count_column_ >= values.size()) continue;
      total += std::abs(static_cast<double>(static_cast<std::int64_t>(values[*count_column_])));
    }
    return total > static_cast<double>(limit);
  }

  ThreadIndex read_labels(const Message& raw, Sample& made) {
    ThreadIdentity identity;
    LabelSet labels;
    for (const Message& entry : raw.messages(sample::kLabel)) {
      if (std::max(entry[label::kKey], entry[label::kText]) >= tables_.strings.size())
        warn_of_missing_parts();
      Label read{text(entry[label::kKey]), text(entry[label::kText])};
      if (entry[label::kText] == 0) {
        read.value = std::to_string(static_cast<std::int64_t>(entry[label::kNumber]));
        read.number_unit = text(entry[label::kNumberUnit]);
      }
      const std::string& key = read.key;
      const std::uint64_t number =
          parse_number<std::uint64_t>(read.value).value_or(entry[label::kNumber]);
      if (key == kPidLabel) identity.pid = number;
      if (key == kTidLabel || key == "thread_id" || key == "thread id") identity.tid = number;
      if (key == kProcessLabel) identity.process_name = read.value;
      if (key == kThreadLabel || key == "thread_name" || key == "thread name")
        identity.thread_name = read.value;
      labels.push_back(builder_.label(std::move(read)));
    }
    made.labels = builder_.label_set(std::move(labels));
    if (!identity.tid && !identity.thread_name.empty()) {
      identity.tid =
          tids_by_name_.try_emplace(identity.thread_name, tids_by_name_.size() + 1).first->second;
    }
    return identified_thread(builder_, {}, identity, Pacing::stated);
  }

  void add_sample(const Message& raw, StackReader& stacks) {
    const std::vector<std::uint64_t> values = raw.numbers(sample::kValue);
    if (values.size() < tables_.sample_types.size()) {
      builder_.lose(loss::kBadRecord);
      return;
    }
    if (std::ranges::count(values, 0U) == std::ssize(values)) return;
    const auto value_in = [&](std::size_t column) {
      return static_cast<std::int64_t>(values[column]);
    };
    Sample made;
    if (count_column_) made.count = whole_count(static_cast<double>(value_in(*count_column_)));
    const ThreadIndex thread = read_labels(raw, made);
    std::optional<StackId> stack = stacks.stack_of(raw.numbers(sample::kLocation));
    if (!stack) {
      builder_.lose(loss::kUnknownNode);
      warn_of_missing_parts();
      return;
    }
    // In pprof, a sample with no stack still adds to the total.
    made.stack = *stack != StackId::idle
                     ? *stack
                     : builder_.stack(StackId::idle, builder_.function(kNoStackFunction));
    for (const auto& [metric, column, factor] : columns_) {
      const std::int64_t value = value_in(column);
      if (value > kMaxTotal / factor || value < -kMaxTotal / factor) {
        builder_.lose(loss::kBadRecord);
      } else if (value != 0 || (count_column_ && builder_.draft()[metric].is_time())) {
        made.value = value * factor;
        end_to_end_.add_value(thread, metric, made);
      }
    }
  }

  Input& input_;
  ProfileBuilder& builder_;
  EndToEnd end_to_end_;
  const char* position_ = nullptr;
  Tables tables_;
  std::vector<Column> columns_;
  std::optional<std::size_t> count_column_;
  std::map<std::string, std::uint64_t> tids_by_name_;
};

}  // namespace
}  // namespace pprof

/// Protobuf has no magic number, so this looks for a sample type among well-formed fields.
bool is_pprof(Input& input) {
  using protozero::pbf_wire_type;
  constexpr pprof::Field kFieldsWithRoomToGrow = 31;
  try {
    protozero::pbf_reader reader(input.data().data(), input.data().size());
    while (reader.next() && reader.tag() <= kFieldsWithRoomToGrow) {
      if (reader.tag() == pprof::profile::kSampleType &&
          reader.wire_type() == pbf_wire_type::length_delimited) {
        protozero::pbf_reader type = reader.get_message();
        return type.next() && type.tag() <= pprof::value_type::kUnit &&
               type.wire_type() == pbf_wire_type::varint;
      }
      reader.skip();
    }
  } catch (const protozero::exception&) {
    return false;
  }
  return false;
}

void read_pprof(Input& input, ProfileBuilder& builder) { pprof::Reader(input, builder).read(); }

}  // namespace stackwire
