#include "profile/formats/pprof/stack_reader.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "profile/base/budget.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/to_samples/headings.h"

namespace stackwire::pprof {
namespace {

constexpr DiagnosticKind kBadFramePattern{
    "bad_frame_pattern", "The file's {}_frames is not a regular expression, and was ignored: {}."};

/// A line or column that is negative, or too large to be one, is unknown.
std::uint32_t position_of(std::uint64_t number) {
  return number > INT32_MAX ? 0 : static_cast<std::uint32_t>(number);
}

/// Returns the name that `drop_frames` is matched against. Like `simplifyFunc` in pprof's
/// profile/prune.go, it removes a leading PPC64 dot and the parameter list, which starts at the
/// first parenthesis that is not part of a name.
std::string_view name_for_pruning(std::string_view name) {
  take_prefix(name, ".");
  for (std::string_view rest = name; !rest.empty();) {
    if (take_prefix(rest, "(anonymous namespace)") || take_prefix(rest, "operator()")) continue;
    if (rest.front() == '(') return name.substr(0, name.size() - rest.size());
    rest.remove_prefix(1);
  }
  return name;
}

}  // namespace

StackReader::StackReader(const Tables& tables, ProfileBuilder& builder)
    : tables_(tables),
      builder_(builder),
      drop_frames_(expression_in(profile::kDropFrames)),
      keep_frames_(expression_in(profile::kKeepFrames)),
      calls_of_location_(tables.locations.rows().size()) {
  for (const Message& raw : tables.mappings) {
    mappings_[raw[mapping::kId]] =
        builder.mapping({.path = std::string(tables.string(raw[mapping::kFile])),
                         .build_id = std::string(tables.string(raw[mapping::kBuildId])),
                         .start = raw[mapping::kStart],
                         .end = raw[mapping::kLimit],
                         .file_offset = raw[mapping::kOffset],
                         .has_functions = raw[mapping::kHasFunctions] != 0,
                         .has_files = raw[mapping::kHasFiles] != 0,
                         .has_lines = raw[mapping::kHasLines] != 0,
                         .has_inlines = raw[mapping::kHasInlines] != 0});
  }
}

StackReader::~StackReader() = default;

std::unique_ptr<RE2> StackReader::expression_in(Field field) {
  const std::string pattern(tables_.string(tables_.numbers.at(field)));
  if (pattern.empty()) return nullptr;
  auto expression = std::make_unique<RE2>(pattern, RE2::Quiet);
  if (expression->ok()) return expression;
  builder_.warn(
      kBadFramePattern(field == profile::kDropFrames ? "drop" : "keep", expression->error()));
  return nullptr;
}

bool StackReader::is_dropped(std::string_view name) const {
  if (!drop_frames_) return false;
  budget::spend(name.size());  // A regular expression takes about a step for each byte.
  const std::string bare(name_for_pruning(name));
  return RE2::FullMatch(bare, *drop_frames_) &&
         !(keep_frames_ && RE2::FullMatch(bare, *keep_frames_));
}

StackReader::Calls StackReader::read_location(const Message& raw) {
  const auto known = mappings_.find(raw[location::kMapping]);
  Location place{.mapping = known == mappings_.end() ? MappingId::none : known->second,
                 .address = raw[location::kAddress]};
  const CodeMapping& binary = builder_.draft()[place.mapping];
  const FunctionKind machine_code =
      binary.path.starts_with("[kernel") ? FunctionKind::kernel : FunctionKind::native;

  const std::size_t first = frames_.size();
  const std::vector<Message> lines = raw.messages(location::kLine);
  for (const Message& call : std::views::reverse(lines)) {
    const std::optional<std::size_t> row = tables_.functions.row_of(call[line::kFunction]);
    if (!row) return {};
    const std::string_view bytes = tables_.functions.rows()[*row];
    budget::spend(bytes.size() / 2);  // A field takes at least two bytes.
    const Message entry(bytes);
    FunctionView named{
        .name = tables_.string(entry[function::kName]),
        .url = tables_.string(entry[function::kFile]),
        .library = binary.path,
        .line = zero_based(static_cast<std::int32_t>(position_of(entry[function::kStartLine]))),
        .system_name = tables_.string(entry[function::kSystemName])};
    if (named.name.empty()) named.name = named.system_name;
    const bool is_script = binary.path.empty() && !named.url.empty();
    named.kind = implied_kind(named.name, is_script ? FunctionKind::script : machine_code);
    place.function = builder_.function(named);
    place.line = position_of(call[line::kLine]);
    place.column = position_of(call[line::kColumn]);
    place.inlined = frames_.size() > first;
    frames_.push_back({builder_.location(place), is_dropped(named.name)});
  }
  if (lines.empty()) {
    const std::string name =
        address_name(binary.path, place.address - binary.start + binary.file_offset);
    place.function =
        builder_.function({.kind = machine_code, .name = name, .library = binary.path});
    frames_.push_back({builder_.location(place)});
  }
  return {static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(frames_.size() - first)};
}

StackReader::Calls StackReader::calls_at(std::uint64_t id) {
  const std::optional<std::size_t> row = tables_.locations.row_of(id);
  if (!row) return {};
  std::optional<Calls>& calls = calls_of_location_[*row];
  if (!calls) calls = read_location(Message(tables_.locations.rows()[*row]));
  return *calls;
}

std::optional<StackId> StackReader::stack_of(const std::vector<std::uint64_t>& innermost_first) {
  // Inlined calls multiply a stack's depth. Paying first refuses such a stack before it is built.
  sample_calls_.clear();
  for (const std::uint64_t id : innermost_first)
    budget::spend(sample_calls_.emplace_back(calls_at(id)).count);
  StackId stack = StackId::idle;
  // As in pprof, a dropped frame takes its callees along, but only below a frame that is kept.
  bool under_kept_frame = false;
  for (const auto [first, count] : std::views::reverse(sample_calls_)) {
    if (count == 0) return std::nullopt;
    for (const Frame& frame : std::span(frames_).subspan(first, count)) {
      if (frame.dropped && under_kept_frame) return stack;
      under_kept_frame |= !frame.dropped;
      stack = builder_.stack(stack, frame.location);
    }
  }
  return stack;
}

}  // namespace stackwire::pprof
