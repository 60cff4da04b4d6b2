#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <protozero/pbf_reader.hpp>

#include "profile/base/error.h"
#include "profile/formats/pprof/message.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/formats/reading/end_to_end.h"
#include "profile/formats/reading/parsing.h"

namespace stackwire {
namespace pprof {
namespace {

double signed_value(std::uint64_t value) {
  return static_cast<double>(static_cast<std::int64_t>(value));
}

class Reader {
 public:
  Reader(Input& input, ProfileBuilder& builder)
      : input_(input), builder_(builder), end_to_end_(builder) {}

  void read() {
    try {
      read_tables();
      if (strings_.empty())
        throw Error(
            fmt::format("byte {}: the pprof data ends before its strings", input_.data().size()));
      choose_columns();
      for (const std::string_view bytes : samples_) {
        position_ = bytes.data();
        input_.reached(position_);
        add_sample(Message(bytes));
      }
    } catch (const protozero::exception& error) {
      const bool cut = dynamic_cast<const protozero::end_of_buffer_exception*>(&error) != nullptr;
      throw Error(fmt::format("byte {}: the pprof data is {}", position_ - input_.data().data(),
                              cut ? "cut short" : "damaged"));
    }
  }

 private:
  template <class T>
  using ById = boost::unordered_flat_map<std::uint64_t, T>;

  struct Location {
    /// Innermost first: several if calls were inlined.
    std::vector<FunctionId> frames;
    std::uint32_t line = 0;
  };

  void read_tables() {
    protozero::pbf_reader reader(input_.data().data(), input_.data().size());
    for (position_ = input_.data().data(); reader.next(); position_ = reader.data().data()) {
      const Field field = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        const std::uint64_t number = reader.get_uint64();
        if (field == profile::kPeriod) period_ = signed_value(number);
        if (field == profile::kDefaultSampleType) default_type_ = number;
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        keep(field, {view.data(), view.size()});
      } else {
        reader.skip();
      }
    }
  }

  void keep(Field field, std::string_view bytes) {
    if (field == profile::kString) strings_.push_back(bytes);
    if (field == profile::kSample) samples_.push_back(bytes);
    if (field == profile::kSampleType) types_.emplace_back(bytes);
    if (field == profile::kPeriodType) period_unit_ = Message(bytes)[value_type::kUnit];
    for (const auto& [number, table] : {std::pair(profile::kMapping, &mappings_),
                                        {profile::kLocation, &raw_locations_},
                                        {profile::kFunction, &functions_}}) {
      if (field != number) continue;
      const Message entry(bytes);
      table->emplace(entry[location::kId], entry);  // All three have their id in the same field.
    }
  }

  [[nodiscard]] std::string_view string(std::uint64_t index) const {
    return index < strings_.size() ? strings_[index] : "";
  }

  /// Time if there is any, else what pprof would show: the default type, or the last.
  void choose_columns() {
    std::optional<std::size_t> best;
    const auto rank = [&](std::size_t column) {
      const Message& type = types_[column];
      return std::pair(time_unit(string(type[value_type::kUnit])).has_value(),
                       type[value_type::kType] == default_type_);
    };
    for (std::size_t column = 0; column < types_.size(); ++column) {
      if (!best || rank(column) >= rank(*best)) best = column;
      const std::string_view name = string(types_[column][value_type::kType]);
      if (name == "samples" || name == "sample") count_column_ = column;
    }
    value_column_ = best.value_or(0);
    const std::string_view name = best ? string(types_[*best][value_type::kType]) : "";
    const std::string_view unit = best ? string(types_[*best][value_type::kUnit]) : "";
    const std::optional<Duration> period_unit = time_unit(string(period_unit_));
    if (const auto time = time_unit(unit)) {
      unit_ = *time;
      if (name.find("cpu") == std::string_view::npos)
        builder_.warn(fmt::format("The input's times are '{}', not CPU time.", name));
    } else if (count_column_ == value_column_ && period_unit && period_ > 0) {
      unit_ = scaled(period_, *period_unit).value_or(kMaxTime);
    } else {
      double total = 0;
      for (const std::string_view bytes : samples_) {
        position_ = bytes.data();
        const std::vector<std::uint64_t> values = Message(bytes).numbers(sample::kValue);
        if (value_column_ < values.size()) total += std::abs(signed_value(values[value_column_]));
      }
      unit_ = end_to_end_.length_of_each(fmt::format("{} ({})", name, unit), total);
    }
  }

  std::optional<Location> make_location(const Message& raw) {
    const auto mapping = mappings_.find(raw[location::kMapping]);
    const Message module = mapping == mappings_.end() ? Message("") : mapping->second;
    const std::string_view library = string(module[mapping::kFile]);
    const FunctionKind machine_code =
        library.starts_with("[kernel") ? FunctionKind::kernel : FunctionKind::native;
    Location made;
    for (const Message& call : raw.messages(location::kLine)) {
      const auto found = functions_.find(call[line::kFunction]);
      if (found == functions_.end()) return std::nullopt;
      const Message& entry = found->second;
      FunctionView frame{
          .name = string(entry[function::kName]),
          .url = string(entry[function::kFile]),
          .library = library,
          .line = zero_based(static_cast<std::int32_t>(entry[function::kStartLine]))};
      if (frame.name.empty()) frame.name = string(entry[function::kSystemName]);
      frame.kind = implied_kind(
          frame.name, library.empty() && !frame.url.empty() ? FunctionKind::script : machine_code);
      if (made.frames.empty())
        made.line =
            static_cast<std::uint32_t>(std::max(static_cast<std::int32_t>(call[line::kLine]), 0));
      made.frames.push_back(builder_.function(frame));
    }
    if (made.frames.empty()) {
      const std::string name = address_name(
          library, raw[location::kAddress] - module[mapping::kStart] + module[mapping::kOffset]);
      made.frames.push_back(
          builder_.function({.kind = machine_code, .name = name, .library = library}));
    }
    return made;
  }

  const std::optional<Location>& location_at(std::uint64_t id) {
    const auto [entry, added] = locations_.try_emplace(id);
    if (const auto raw = added ? raw_locations_.find(id) : raw_locations_.end();
        raw != raw_locations_.end()) {
      entry->second = make_location(raw->second);
    }
    return entry->second;
  }

  std::optional<StackId> read_stack(const Message& raw, Sample& made) {
    std::vector<FunctionId> frames;
    for (const std::uint64_t id : raw.numbers(sample::kLocation)) {
      const std::optional<Location>& found = location_at(id);
      if (!found) return std::nullopt;
      if (frames.empty()) made.line = found->line;
      frames.insert(frames.end(), found->frames.begin(), found->frames.end());
    }
    return builder_.stack(frames, false);
  }

  ThreadIndex read_labels(const Message& raw, Sample& made) {
    ThreadIdentity identity;
    for (const Message& entry : raw.messages(sample::kLabel)) {
      const std::string_view key = string(entry[label::kKey]);
      const std::string_view text = string(entry[label::kText]);
      const std::uint64_t number =
          parse_number<std::uint64_t>(text).value_or(entry[label::kNumber]);
      if (key == kPidLabel) identity.pid = number;
      if (key == kTidLabel || key == "thread_id" || key == "thread id") identity.tid = number;
      if (key == kProcessLabel) identity.process_name = text;
      if (key == kThreadLabel || key == "thread_name" || key == "thread name")
        identity.thread_name = text;
      if (key == kVmTagLabel) made.vm_tag = builder_.tag(text);
      if (key == kUserTagLabel) made.user_tag = builder_.tag(text);
      if (key == kFiberLabel) made.fiber = builder_.tag(text);
    }
    if (!identity.tid && !identity.thread_name.empty()) {
      identity.tid =
          tids_by_name_.try_emplace(identity.thread_name, tids_by_name_.size() + 1).first->second;
    }
    return identified_thread(builder_, {}, identity, Pacing::stated);
  }

  void add_sample(const Message& raw) {
    const std::vector<std::uint64_t> values = raw.numbers(sample::kValue);
    if (std::max(value_column_, count_column_.value_or(0)) >= values.size()) {
      builder_.lose(loss::kBadRecord);
      return;
    }
    const double value = signed_value(values[value_column_]);
    Sample made{.weight =
                    count_column_ ? whole_count(signed_value(values[*count_column_])) : value != 0};
    if (value == 0 && made.weight == 0) return;
    const ThreadIndex thread = read_labels(raw, made);
    const std::optional<StackId> stack = read_stack(raw, made);
    end_to_end_.add(thread, made, scaled(value, unit_), stack);
  }

  Input& input_;
  ProfileBuilder& builder_;
  EndToEnd end_to_end_;
  const char* position_ = nullptr;

  std::vector<std::string_view> strings_, samples_;
  std::vector<Message> types_;
  ById<Message> mappings_, raw_locations_, functions_;
  std::uint64_t default_type_ = 0, period_unit_ = 0;
  double period_ = 0;

  std::size_t value_column_ = 0;
  std::optional<std::size_t> count_column_;
  Duration unit_{};
  ById<std::optional<Location>> locations_;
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
