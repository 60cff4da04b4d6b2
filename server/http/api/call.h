#pragma once

#include <vector>

#include "profile/formats/formats.h"
#include "server/http/api/backend.h"
#include "server/http/api/discovery.h"
#include "server/http/exchange/exchange.h"

namespace stackwire::http::api {

/// One request, as its handler sees it. An invalid parameter throws a `Failure` that names it.
struct Call {
  Backend& backend;
  Request& request;
  BaseAddress address;
  /// The part of the path that matches the route's `*`.
  std::string_view id;

  /// Returns nothing if the parameter is absent or empty.
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  /// Returns every value of a repeatable parameter.
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  /// `Number` is `double`, `std::int64_t` or `std::uint64_t`.
  template <class Number>
  [[nodiscard]] std::optional<Number> number(std::string_view name, Number least,
                                             Number most) const;
  /// The ids of functions or libraries that a parameter gives.
  [[nodiscard]] std::vector<std::uint64_t> code_ids(std::string_view name) const;
  [[nodiscard]] RecordingSummary recording(std::string_view recording_id) const;
  /// Finds a target by id. The id `default` means the first target.
  [[nodiscard]] const Target& target(std::string_view target_id) const;
  /// Whether the path names a target. A view then shows the recording that is running on it.
  [[nodiscard]] bool is_of_target() const { return request.path.starts_with("/api/targets/"); }
};

/// Runs `work`, and reports its `Error` as a client error rather than a server error. An example is
/// a metric or function that the recording lacks.
auto as_request_fault(const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Failure(400, error.what());
  }
}

/// Builds a filter from the request's parameters, which docs/reference/http-api.md lists.
Filter requested_filter(const Call& call);
/// Builds the filter for the baseline of a comparison, which may have its own time range.
Filter requested_baseline_filter(const Call& call);
/// Applies the filter, or throws a `Failure` if it is invalid for this profile. If `compared` is
/// given, the filter is interpreted the same way for both profiles.
Selection select_part(const Profile& profile, Filter filter, const Profile* compared = nullptr);

/// The form in which a client wants a profile.
class Download {
 public:
  /// Reads the parameters `format`, `gzip` and `max_entries`, and the filter parameters.
  explicit Download(const Call& call);
  [[nodiscard]] Response of(std::shared_ptr<const Profile> profile,
                            const RecordingSummary& summary) const;

 private:
  const OutputFormat& format_;
  bool gzip_;
  Filter filter_;
  std::size_t max_entries_;
};

/// The error message for an upload that is too large. `subject` starts the sentence, as in "The
/// upload is".
std::string too_large_to_keep(std::string_view subject, const ArchiveOptions& archive);

/// The answer to a request that made a recording.
Response created(const RecordingSummary& summary, Wording wording);

Reply list_targets(Call& call);
Reply start_target(Call& call);
Reply stop_target(Call& call);
Reply snapshot_target(Call& call);
Reply record_target(Call& call);
Reply scrape_pprof(Call& call);
Reply scrape_heap(Call& call);
Reply list_pprof_profiles(Call& call);
Reply decline_pprof_profile(Call& call);

Reply describe_server(Call& call);
Reply list_recordings(Call& call);
Reply upload_recording(Call& call);
Reply get_recording(Call& call);
Reply delete_recording(Call& call);
Reply download_recording(Call& call);
Reply offer_to_devtools(Call& call);

Reply view_report(Call& call);
Reply view_diff(Call& call);
Reply view_flame(Call& call);
Reply view_function(Call& call);
Reply view_wait_changes(Call& call);
Reply view_timeline(Call& call);
Reply view_choices(Call& call);
Reply view_source(Call& call);

}  // namespace stackwire::http::api
