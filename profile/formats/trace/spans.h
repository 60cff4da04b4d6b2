#pragma once

#include "profile/formats/to_samples/span_list.h"
#include "profile/formats/trace/annotations.h"

namespace stackwire {

/// The `B`, `E` and `X` events of a trace that has no samples.
class TraceSpans {
 public:
  explicit TraceSpans(ProfileBuilder& builder) : builder_(builder) {}

  /// The fields of an event's `args` that the reader uses.
  struct Args {
    void read_field(std::string_view key, json::Value value);

    /// The source location of the span's function, which py-spy writes.
    std::optional<std::string_view> file;
    std::uint32_t line = 0;
    bool has_average = false;
  };

  void add(const TraceEvent& event, const Args& args);
  void finish(TraceAnnotations& annotations);

 private:
  struct Track {
    SpanList spans;
    ThreadIdentity identity;
  };

  SpanList::Frame frame_of(const TraceEvent& event, const Args& args, ThreadIdentity& identity);

  ProfileBuilder& builder_;
  std::map<std::pair<std::int64_t, std::uint64_t>, Track> tracks_;
  bool by_dotnet_ = false;
  Timestamp last_ = Timestamp::min();
};

}  // namespace stackwire
