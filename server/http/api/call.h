#pragma once

#include <vector>
#include "profile/formats/formats.h"
#include "server/http/api/backend.h"
#include "server/http/api/discovery.h"
#include "server/http/exchange/exchange.h"

namespace stackwire::http::api {

/// One request, as its handler sees it. A parameter that is wrong throws a `Failure` that names it.
struct Call {
  Backend& backend;
  Request& request;
  BaseAddress address;
  /// What stands in the path where the route has `*`.
  std::string_view id;

  /// Nothing if it is absent or empty.
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  /// Of a parameter that may be given several times.
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  /// For `double`, `std::int64_t` and `std::uint64_t`.
  template <class Number>
  [[nodiscard]] std::optional<Number> number(std::string_view name, Number least,
                                             Number most) const;
  /// The ids of functions or libraries that a parameter gives.
  [[nodiscard]] std::vector<std::uint64_t> code_ids(std::string_view name) const;
  [[nodiscard]] RecordingSummary recording(std::string_view recording_id) const;
  /// `default` is the first.
  [[nodiscard]] const Target& target(std::string_view target_id) const;
  /// Whether the path names a target. A view then shows the recording that is running on it.
  [[nodiscard]] bool is_of_target() const { return request.path.starts_with("/api/targets/"); }
};

/// Runs `work`, whose `Error` is a fault of the request and not of the server: a metric or a
/// function that the recording lacks, say.
auto as_request_fault(const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Failure(400, error.what());
  }
}

/// From the parameters that choose a part of a recording, which docs/http-api.md lists.
Filter requested_filter(const Call& call);
/// The same for what it is compared with, which may have a range of its own.
Filter requested_baseline_filter(const Call& call);
/// Throws a `Failure` if the filter does not fit the profile. The filter means the same here as for
/// the profile that this one is `compared` with, if there is one.
Selection select_part(const Profile& profile, Filter filter, const Profile* compared = nullptr);

/// The form in which a client wants a profile.
class Download {
 public:
  /// From the parameters `format`, `gzip` and `max_entries`, and those of the filter.
  explicit Download(const Call& call);
  [[nodiscard]] Response of(std::shared_ptr<const Profile> profile,
                            const RecordingSummary& summary) const;

 private:
  const OutputFormat& format_;
  bool gzip_;
  Filter filter_;
  std::size_t max_entries_;
};

/// The refusal of an upload. `subject` starts the sentence, as in "The upload is".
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
