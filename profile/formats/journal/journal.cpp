#include "profile/formats/journal/journal.h"

#include <fmt/core.h>

#include <map>

#include "profile/base/encoding.h"
#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/formats/trace/trace.h"
#include "profile/model/copy.h"

namespace stackwire {
namespace {

/// Nothing if the piece is damaged.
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

}  // namespace

std::string journal_piece(std::size_t source, const Profile& samples) {
  const std::string packed = gzip(write_devtools_trace(samples)).join();
  return fmt::format("{} {}\n{}", source, packed.size(), packed);
}

bool is_journal(Input& input) { return input.data().starts_with(kJournalHeader); }

void read_journal(Input& input, ProfileBuilder& builder) {
  std::map<std::uint16_t, ProfileBuilder> sources;
  for (std::string_view rest = input.data().substr(kJournalHeader.size()); !rest.empty();) {
    const std::size_t offset = input.data().size() - rest.size();
    std::string_view line = take_until(rest, '\n');
    const auto source = parse_number<std::uint16_t>(take_until(line, ' '));
    const auto size = parse_number<std::size_t>(line);
    if (!source || !size || *size > rest.size()) break;
    if (const std::optional<Profile> piece = read_piece(input.name(), rest.substr(0, *size))) {
      copy_into(sources.try_emplace(*source, Clock::monotonic).first->second, *piece);
    } else {
      builder.lose(loss::kBadRecord);
      builder.warn(fmt::format("{}: the piece at byte {} is damaged.", input.name(), offset));
    }
    rest.remove_prefix(*size);
    input.reached(rest.data());
    input.done_with(rest.data());
  }
  builder.set_clock(Clock::monotonic);
  for (auto& [source, samples] : sources) {
    copy_into(builder, std::move(samples).finish(), {.processes_apart = true});
  }
  builder.lose(loss::kInputCutShort);
  builder.warn(fmt::format(
      "{} is the journal of a recording that did not finish, so its last moments are missing.",
      input.name()));
}

}  // namespace stackwire
