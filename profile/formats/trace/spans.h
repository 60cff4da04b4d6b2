#pragma once

#include "profile/formats/reading/span_list.h"
#include "profile/formats/trace/annotations.h"

namespace stackwire {

/// The `B`, `E` and `X` events of a trace that has no samples.
class TraceSpans {
 public:
  explicit TraceSpans(ProfileBuilder& builder) : builder_(builder) {}

  /// Where py-spy says that a span's function is.
  struct Place {
    void read_field(std::string_view key, json::Value value);

    std::optional<std::string_view> file;
    std::uint32_t line = 0;
  };

  void add(const TraceEvent& event, const Place& place);
  void finish(TraceAnnotations& annotations);

 private:
  struct Track {
    SpanList spans;
    ThreadIdentity identity;
  };

  ProfileBuilder& builder_;
  std::map<std::pair<std::int64_t, std::uint64_t>, Track> tracks_;
  Timestamp last_ = Timestamp::min();
};

}  // namespace stackwire
