#include "profile/native/symbols/v8_names.h"

#include <algorithm>
#include <array>

#include "profile/base/scanning.h"
#include "profile/base/url.h"

namespace stackwire::native {
namespace {

/// Removes V8's tag, which says why the code was made. Node.js 20 and later write "JS" in place of
/// "LazyCompile", "Function" and "InterpretedFunction".
bool take_v8_tag(std::string_view& text) {
  constexpr std::array<std::string_view, 6> kTags = {
      "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
  return std::ranges::any_of(kTags, [&](std::string_view tag) { return take_prefix(text, tag); });
}

/// Removes the sign of the tier: Ignition, Sparkplug, Maglev or TurboFan. An "o" before it marks
/// code that replaces a running loop, and a quote after it code specialised for one closure.
bool take_v8_tier(std::string_view& text) {
  constexpr std::array<std::string_view, 6> kTiers = {"~", "^", "+", "*", "o+", "o*"};
  if (std::ranges::none_of(kTiers, [&](std::string_view tier) { return take_prefix(text, tier); }))
    return false;
  take_prefix(text, "'");
  return true;
}

/// Removes a final `separator` and number, and gives the number.
std::optional<std::int32_t> take_final_number(std::string_view& text, char separator) {
  const std::size_t at = text.rfind(separator);
  if (at == std::string_view::npos) return std::nullopt;
  const auto number = parse_number<std::int32_t>(text.substr(at + 1));
  if (!number || *number < 0) return std::nullopt;
  text = text.substr(0, at);
  return number;
}

/// The space between a function's name and its script. Both may hold spaces, as in
/// "get size /srv/my app.js", so a space before a path or a URL is preferred to the last one.
std::size_t space_before_script(std::string_view text) {
  const std::size_t path = text.find(" /");
  const std::size_t scheme = std::min(text.find(":/"), text.find(":\\"));
  return path < scheme ? path : text.rfind(' ', scheme);
}

}  // namespace

std::optional<Function> parse_v8_name(std::string_view symbol) {
  if (!take_v8_tag(symbol) || symbol.starts_with(':')) return std::nullopt;
  // WebAssembly is "NAME-INDEX-COMPILER".
  if (std::string_view name = symbol;
      (take_suffix(name, "-liftoff") || take_suffix(name, "-turbofan")) &&
      take_final_number(name, '-')) {
    return Function{.kind = FunctionKind::wasm, .name = std::string(name)};
  }

  // A function that may not be optimised has no sign, and older versions wrote no column.
  const bool has_tier = take_v8_tier(symbol);
  std::string_view text = symbol;
  const std::optional<std::int32_t> last = take_final_number(text, ':');
  const std::optional<std::int32_t> first = last ? take_final_number(text, ':') : std::nullopt;
  const std::size_t space = space_before_script(text);
  if (!last || space == std::string_view::npos) {
    return has_tier ? std::optional(Function{.name = std::string(symbol)}) : std::nullopt;
  }
  return Function{.name = std::string(text.substr(0, space)),
                  .url = file_url(text.substr(space + 1)),
                  .line = first.value_or(*last) - 1,
                  .column = first ? *last - 1 : kUnknownPosition};
}

}  // namespace stackwire::native
