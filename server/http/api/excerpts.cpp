#include "server/http/api/excerpts.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/model/builder.h"
#include "protocol/session/message.h"
#include "server/http/api/backend.h"
#include "server/http/api/call.h"
#include "server/http/api/discovery.h"

namespace stackwire::http::api {
namespace {

constexpr DiagnosticKind kRecordingUnavailable{"recording_unavailable", "{}"};

constexpr std::size_t kMaxExcerpts = 10'000;

/// DevTools shows no error at Stop, so a deleted recording gives an empty profile with a warning.
Profile excerpt_of(Archive& archive, const RecordingSummary& summary, const Filter& filter) {
  try {
    return select_part(*archive.open(summary), filter).copy();
  } catch (const Error& error) {
    ProfileBuilder empty;
    empty.warn(kRecordingUnavailable(error.what()));
    return std::move(empty).finish();
  }
}

}  // namespace

const Target& Excerpts::add(const RecordingSummary& summary, const Filter& filter) {
  const std::shared_ptr<const Profile> whole = archive_.open(summary);
  select_part(*whole, filter);
  const MutexLock lock(mutex_);
  if (targets_.size() == kMaxExcerpts)
    throw Failure(429, fmt::format("{} selections were offered to DevTools, which is the limit.",
                                   kMaxExcerpts));
  return targets_.emplace_back(Target{
      .info =
          [summary] { return SourceInfo{summary.title, "stackwire://selection", summary.format}; },
      .file_bytes = whole->bytes(),
      .excerpt =
          [&archive = archive_, summary, filter] {
            return std::make_shared<const Profile>(excerpt_of(archive, summary, filter));
          },
      .is_upload = summary.origin == "upload"});
}

const Target* Excerpts::find(std::string_view id) const {
  const MutexLock lock(mutex_);
  const auto found = std::ranges::find(targets_, id, &Target::id);
  return found == targets_.end() ? nullptr : &*found;
}

Reply offer_to_devtools(Call& call) {
  const Target& target = call.backend.excerpts.add(call.recording(call.id), requested_filter(call));
  return json_response(cdp::to_text({{"devtools_url", panel_url(call.address, target)},
                                     {"websocket_url", websocket_url(call.address, target)}}));
}

}  // namespace stackwire::http::api
