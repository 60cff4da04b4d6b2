#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "profile/formats/input/input.h"
#include "profile/model/builder.h"

/// The file that `record` appends to as it samples, so that killing it loses only the last moment.
/// After the header come pieces: a line "SOURCE SIZE", and that many bytes of a gzipped DevTools
/// trace. Each piece can be read without the later ones. docs/reference/formats.md describes it.
namespace stackwire {

inline constexpr std::string_view kJournalHeader = "stackwire journal 1\n";

/// Pieces with the same `source` continue each other's processes and threads.
std::string journal_piece(std::size_t source, const Profile& samples);

bool is_journal(Input& input);
void read_journal(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
