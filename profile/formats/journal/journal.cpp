#include "profile/formats/journal/journal.h"

#include <fmt/core.h>

#include <map>

#include "profile/base/encoding.h"
#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/formats/trace/events.h"
#include "profile/formats/trace/trace.h"
#include "profile/model/copy.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kDamagedJournalPiece{"damaged_journal_piece",
                                              "{}: the piece at byte {} is damaged."};
constexpr DiagnosticKind kUnfinishedRecording{
    "unfinished_recording",
    "{} is the journal of a recording that did not finish, so its last moments are missing."};

/// Returns `nullopt` if the piece is damaged.
std::optional<Profile> read_piece(const std::string& name, std::string_view packed) {
  try {
    Input piece(name, decode(Bytes::from(std::string(packed))));
    if (!is_trace(piece)) return std::nullopt;
    ProfileBuilder builder;
    read_trace(piece, builder);
    return std::move(builder).finish();
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Skips to the next line that heads a piece, which the gzip signature after it identifies. Returns
/// an empty view if there is none.
std::string_view from_next_piece(std::string_view rest) {
  constexpr std::string_view kDigits = "0123456789";
  for (std::size_t end = 0; (end = rest.find("\n\x1f\x8b", end + 1)) != rest.npos;) {
    const std::size_t space = rest.find_last_not_of(kDigits, end - 1);
    if (space == rest.npos || space == 0 || rest[space] != ' ') continue;
    const std::size_t before = rest.find_last_not_of(kDigits, space - 1);
    if (before != rest.npos && before + 1 < space) return rest.substr(before + 1);
  }
  return rest.substr(rest.size());
}

}  // namespace

std::string journal_piece(std::size_t source, const Profile& samples) {
  const std::string packed =
      gzip(trace_file(devtools_event_batches(samples, Drawing::least))).join();
  return fmt::format("{} {}\n{}", source, packed.size(), packed);
}

bool is_journal(Input& input) { return input.data().starts_with(kJournalHeader); }

void read_journal(Input& input, ProfileBuilder& builder) {
  std::map<std::uint16_t, ProfileBuilder> sources;
  for (std::string_view rest = input.data().substr(kJournalHeader.size()); !rest.empty();) {
    const std::size_t offset = input.data().size() - rest.size();
    std::string_view content = rest;
    std::string_view line = take_until(content, '\n');
    const auto source = parse_number<std::uint16_t>(take_until(line, ' '));
    const auto size = parse_number<std::size_t>(line);
    const bool is_framed = source && size && *size <= content.size();
    rest = is_framed ? content.substr(*size) : from_next_piece(rest);
    if (!is_framed && rest.empty()) break;
    if (const std::optional<Profile> piece =
            is_framed ? read_piece(input.name(), content.substr(0, *size)) : std::nullopt) {
      copy_into(sources.try_emplace(*source, Clock::monotonic).first->second, *piece);
    } else {
      builder.lose(loss::kBadRecord);
      builder.warn(kDamagedJournalPiece(input.name(), offset));
    }
    input.reached(rest.data());
    input.done_with(rest.data());
  }
  builder.set_clock(Clock::monotonic);
  for (auto& [source, samples] : sources) {
    copy_into(builder, std::move(samples).finish(), {.processes_apart = true});
  }
  builder.lose(loss::kInputCutShort);
  builder.warn(kUnfinishedRecording(input.name()));
}

}  // namespace stackwire
