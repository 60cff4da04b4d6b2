#include <boost/unordered/unordered_flat_map.hpp>
#include <protozero/pbf_writer.hpp>

#include "profile/base/encoding.h"
#include "profile/formats/pprof/fields.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/query/report.h"

namespace stackwire {
namespace pprof {
namespace {

using protozero::pbf_writer;

/// Samples of a thread that agree in all of this are written as one.
struct SampleKey {
  StackId stack;
  std::uint32_t line;
  TagId vm_tag, user_tag, fiber;

  auto operator<=>(const SampleKey&) const = default;
};

/// Protobuf lets the entries of all tables come in any order, so each is written when first needed.
class Encoder {
 public:
  explicit Encoder(const Profile& profile)
      : profile_(profile), has_function_(profile.functions.size()) {
    string("");
    add_type(profile::kSampleType, "samples", "count");
    add_type(profile::kSampleType, "cpu", "nanoseconds");
    add_type(profile::kPeriodType, "cpu", "nanoseconds");
    if (profile.clock == Clock::wall)
      add_number(profile::kTime, profile.start().time_since_epoch().count());
    add_number(profile::kDuration, (profile.end() - profile.start()).count());
    for (const std::string& notice : profile.notices())
      add_number(profile::kComment, string(notice));
  }

  [[nodiscard]] bool full() const { return output_.size() >= kPieceBytes; }
  std::string take() {
    std::string piece;
    piece.swap(output_);
    return piece;
  }

  void add_sample(const Thread& thread, const SampleKey& key, const Cost& cost) {
    std::vector<std::uint64_t> locations;
    for (StackId step = key.stack; step != StackId::idle; step = profile_[step].caller) {
      locations.push_back(location_id(profile_[step].function, step == key.stack ? key.line : 0));
    }
    const std::array<std::uint64_t, 2> values = {cost.samples,
                                                 static_cast<std::uint64_t>(cost.time.count())};
    std::string bytes;
    pbf_writer message(bytes);
    message.add_packed_uint64(sample::kLocation, locations.begin(), locations.end());
    message.add_packed_uint64(sample::kValue, values.begin(), values.end());
    const auto add_label = [&](std::string_view name, const std::string& text) {
      if (text.empty()) return;
      message.add_message(sample::kLabel,
                          numbers({{label::kKey, string(name)}, {label::kText, string(text)}}));
    };
    const Process& process = profile_[thread.process];
    add_label(kPidLabel, std::to_string(process.pid));
    add_label(kTidLabel, std::to_string(thread.tid));
    add_label(kProcessLabel, process.name);
    add_label(kThreadLabel, thread.name);
    add_label(kVmTagLabel, profile_[key.vm_tag]);
    add_label(kUserTagLabel, profile_[key.user_tag]);
    add_label(kFiberLabel, profile_[key.fiber]);
    add_bytes(profile::kSample, bytes);
    all_ += cost;
  }

  void add_period() {
    if (all_.samples > 0) add_number(profile::kPeriod, all_.time.count() / all_.samples);
  }

 private:
  static std::string numbers(std::initializer_list<std::pair<Field, std::uint64_t>> fields) {
    std::string bytes;
    pbf_writer message(bytes);
    for (const auto& [field, number] : fields) {
      if (number != 0) message.add_uint64(field, number);
    }
    return bytes;
  }

  void add_number(Field field, std::uint64_t number) {
    pbf_writer(output_).add_uint64(field, number);
  }
  void add_bytes(Field field, const std::string& bytes) {
    pbf_writer(output_).add_bytes(field, bytes);
  }
  void add_type(Field field, std::string_view type, std::string_view unit) {
    add_bytes(field,
              numbers({{value_type::kType, string(type)}, {value_type::kUnit, string(unit)}}));
  }

  std::uint64_t string(std::string_view text) {
    const auto [entry, added] = strings_.try_emplace(std::string(text), strings_.size());
    if (added) add_bytes(profile::kString, entry->first);
    return entry->second;
  }

  /// A script has none: that is how it is told from machine code when the file is read.
  std::uint64_t mapping_id(const Function& frame) {
    if (frame.library.empty() || frame.kind == FunctionKind::script) return 0;
    const auto [entry, added] = mappings_.try_emplace(frame.library, mappings_.size() + 1);
    if (added) {
      add_bytes(profile::kMapping, numbers({{mapping::kId, entry->second},
                                            {mapping::kFile, string(frame.library)},
                                            {mapping::kHasFunctions, 1}}));
    }
    return entry->second;
  }

  /// With no system name, pprof does not take a name for C++ and cut off its brackets.
  std::uint64_t function_id(FunctionId id) {
    const Function& frame = profile_[id];
    if (!has_function_[index_of(id)]) {
      has_function_[index_of(id)] = true;
      add_bytes(
          profile::kFunction,
          numbers({{function::kId, index_of(id) + 1},
                   {function::kName, string(frame.name.empty() ? kAnonymousName : frame.name)},
                   {function::kFile, string(frame.url)},
                   {function::kStartLine, std::int64_t{frame.line} + 1}}));
    }
    return index_of(id) + 1;
  }

  std::uint64_t location_id(FunctionId frame, std::uint32_t executing_line) {
    const auto [entry, added] =
        locations_.try_emplace(std::pair(frame, executing_line), locations_.size() + 1);
    if (added) {
      std::string bytes = numbers(
          {{location::kId, entry->second}, {location::kMapping, mapping_id(profile_[frame])}});
      pbf_writer(bytes).add_message(location::kLine, numbers({{line::kFunction, function_id(frame)},
                                                              {line::kLine, executing_line}}));
      add_bytes(profile::kLocation, bytes);
    }
    return entry->second;
  }

  const Profile& profile_;
  std::string output_;
  Cost all_;
  std::vector<bool> has_function_;
  boost::unordered_flat_map<std::string, std::uint64_t> strings_, mappings_;
  boost::unordered_flat_map<std::pair<FunctionId, std::uint32_t>, std::uint64_t> locations_;
};

OutputGenerator encode(std::shared_ptr<const Profile> source) {
  Encoder encoder(*source);
  for (const Thread& thread : source->threads) {
    std::map<SampleKey, Cost> costs;
    for (const Sample one : thread.samples) {
      if (one.stack == StackId::idle) continue;
      costs[{one.stack, one.line, one.vm_tag, one.user_tag, one.fiber}] +=
          {one.weight, one.duration};
    }
    for (const auto& [key, cost] : costs) {
      encoder.add_sample(thread, key, cost);
      if (encoder.full()) co_yield encoder.take();
    }
  }
  encoder.add_period();
  co_yield encoder.take();
}

}  // namespace
}  // namespace pprof

OutputGenerator write_pprof(std::shared_ptr<const Profile> profile) {
  return gzip(pprof::encode(std::move(profile)));
}

}  // namespace stackwire
