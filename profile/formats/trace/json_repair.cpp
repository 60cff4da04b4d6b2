// The Trace Event format lets a list end after any event, so that a crash leaves a valid file.
// Tracers that rely on this write a comma after every event, and some then close the list as well.
#include "profile/formats/input/json.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kEventListCutShort{
    "event_list_cut_short",
    "The list of events has no closing bracket, so the trace may have been cut short."};

constexpr std::string_view kJsonSpace = " \t\r\n";

/// Returns the position of the comma before the `]` at `close`, if there is one.
std::optional<std::size_t> comma_before(std::string_view text, std::size_t close) {
  const std::size_t last = text.substr(0, close).find_last_not_of(kJsonSpace);
  return last != std::string_view::npos && text[last] == ',' ? std::optional(last) : std::nullopt;
}

/// A quick check, which can give a false positive for ",]" inside a string.
bool may_have_trailing_comma(std::string_view text) {
  for (std::size_t at = text.find(']'); at != std::string_view::npos; at = text.find(']', at + 1)) {
    if (comma_before(text, at)) return true;
  }
  return false;
}

/// Replaces each comma before a `]` with a space, and returns the number of unclosed brackets.
std::int64_t drop_trailing_commas(std::string& text) {
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '"') in_string = !in_string;
    if (in_string) {
      if (byte == '\\') ++at;
      continue;
    }
    if (byte == '[' || byte == '{') ++depth;
    if (byte == ']' || byte == '}') --depth;
    if (const auto comma = byte == ']' ? comma_before(text, at) : std::nullopt) text[*comma] = ' ';
  }
  return depth;
}

}  // namespace

void repair_event_list(Input& input, ProfileBuilder& builder) {
  const std::string_view body =
      input.data().substr(0, input.data().find_last_not_of(" \t\r\n,") + 1);
  const bool may_be_open = input.is_json_list() && body.ends_with('}');
  if (!may_be_open && !may_have_trailing_comma(body)) return;
  std::string text(body);
  // If more than the list is unclosed, the text was cut inside an event, and the parser reports
  // that.
  if (drop_trailing_commas(text) == 1 && may_be_open) {
    text += ']';
    builder.warn(kEventListCutShort());
  }
  input.replace_json(Bytes::from(std::move(text)));
}

}  // namespace stackwire
