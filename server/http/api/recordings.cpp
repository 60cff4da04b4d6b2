#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "profile/base/budget.h"
#include "profile/base/encoding.h"
#include "profile/formats/formats.h"
#include "server/http/api/call.h"

namespace stackwire::http::api {

Response created(const RecordingSummary& summary, Wording wording) {
  return json_response(json_text(summary_json(summary, wording)), 201);
}

std::string too_large_to_keep(std::string_view subject, const ArchiveOptions& archive) {
  return fmt::format(
      "{} larger than the {:.4g} MB that this server has for all its recordings. Start the server "
      "with a larger --max-memory, or name the file on its command line.",
      subject, static_cast<double>(archive.memory_bytes) / (1 << 20));
}

Reply describe_server(Call& call) {
  OrderedJson formats = OrderedJson::array();
  for (const OutputFormat& format : output_formats()) formats.push_back(format.name);
  const ArchiveOptions& archive = call.backend.archive.options();
  return json_response(json_text({{"version", STACKWIRE_VERSION},
                                  {"formats", std::move(formats)},
                                  {"rate", rate_of(call.backend.service.interval)},
                                  {"has_fixed_rate", call.backend.service.interval.has_value()},
                                  {"max_rate", kMaxRate},
                                  {"keep_us", to_microseconds(call.backend.service.targets.kept())},
                                  {"perfetto_url", call.backend.perfetto_url},
                                  {"save_dir", archive.save_dir},
                                  {"max_memory_bytes", archive.memory_bytes},
                                  {"max_recordings", archive.max_recordings},
                                  {"max_upload_bytes", call.backend.upload_limit.bytes}}));
}

Reply list_recordings(Call& call) {
  const Archive::Listing listing = call.backend.archive.list();
  OrderedJson recordings = OrderedJson::array();
  for (const RecordingSummary& summary : listing.recordings)
    recordings.push_back(summary_json(summary, call.backend.service.wording));
  return json_response(json_text(
      {{"recordings", std::move(recordings)},
       {"memory_bytes", listing.memory_bytes},
       {"next_to_go", listing.next_to_go ? OrderedJson(*listing.next_to_go) : OrderedJson()}}));
}

Reply upload_recording(Call& call) {
  const std::string name = call.text("name").value_or("upload");
  const ArchiveOptions& archive = call.backend.archive.options();
  budget::expect_bytes(0);  // The first check sets the baseline, so it comes before any work.
  if (decompresses_beyond(call.request.body, archive.memory_bytes)) {
    throw Failure(413, too_large_to_keep(name + " is, once decompressed,", archive));
  }
  std::shared_ptr<const Profile> profile;
  try {
    // With no `ReadOptions`, a reader cannot open the files that a profile names.
    const auto& read_upload = call.backend.service.read_upload;
    Bytes content = Bytes::from(std::move(call.request.body));
    profile = std::make_shared<const Profile>(read_upload ? read_upload(name, std::move(content))
                                                          : read_profile(name, std::move(content)));
  } catch (const TooLarge& error) {
    throw Failure(413, error.what());
  } catch (const Error& error) {
    throw Failure(422, error.what());
  }
  const budget::Metered unmetered(nullptr);  // Saving must not be interrupted halfway.
  if (profile->bytes() > archive.memory_bytes) {
    throw Failure(413, too_large_to_keep(name + " is, once read,", archive));
  }
  return created(call.backend.archive.add(std::move(profile), name, "upload"),
                 call.backend.service.wording);
}

Reply get_recording(Call& call) {
  return json_response(
      json_text(summary_json(call.recording(call.id), call.backend.service.wording)));
}

Reply delete_recording(Call& call) {
  call.backend.archive.remove(call.recording(call.id));
  return Response{204};
}

Reply download_recording(Call& call) {
  const Download download(call);
  const RecordingSummary summary = call.recording(call.id);
  return download.of(call.backend.archive.open(summary), summary);
}

}  // namespace stackwire::http::api
