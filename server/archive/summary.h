#pragma once

#include "profile/model/profile.h"
#include "profile/render/json_writer.h"

namespace stackwire {

/// The listing entry of an archived recording. The field names are also its JSON keys.
struct RecordingSummary {
  std::string id;
  std::string title;
  /// What made it, such as "cdp" or "upload". docs/reference/http-api.md lists the values.
  std::string origin;
  std::string format;
  /// Since the Unix epoch.
  std::int64_t created_ms = 0;
  std::int64_t length_us = 0;
  std::uint64_t samples = 0;
  /// The sampling rate, as `measured_rate` computes it.
  std::int64_t rate = 0;
  Losses losses;
  Diagnostics diagnostics;
  /// The name of its trace in the save folder. Empty if it has none.
  std::string file;
};

/// Makes a summary with a new id, and the current time as `created_ms`. One extra diagnostic says
/// that processes were killed or, if no warning explains it, that the program `has_exited`.
RecordingSummary summarize(const Profile& profile, std::string_view title, std::string origin,
                           bool has_exited = false);

/// The program's name and the time as a file name with no extension, in characters that need no
/// quoting.
std::string file_stem(const RecordingSummary& summary);

/// The summary as the HTTP API gives it.
OrderedJson summary_json(const RecordingSummary& summary, Wording wording);

/// The summary as the save folder holds it.
std::string stored_summary(const RecordingSummary& summary);
/// Reads what `stored_summary` wrote, in this release or an earlier one. Throws if it is damaged.
RecordingSummary parse_summary(std::string_view text);

}  // namespace stackwire
