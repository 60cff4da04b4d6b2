#include "profile/formats/input/json.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "profile/base/error.h"
#include "profile/formats/input/parsing.h"

namespace stackwire::json {
namespace {

static_assert(Bytes::kPadding >= simdjson::SIMDJSON_PADDING);

/// Returns the text of a scalar without its quotes, or an empty view for an object or an array.
std::string_view scalar_text(Value value) {
  std::string_view token = value.raw_json_token();
  while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ') token.remove_suffix(1);
  if (token.starts_with('{') || token.starts_with('[')) return {};
  return token.size() >= 2 && token.front() == '"' ? token.substr(1, token.size() - 2) : token;
}

/// Estimates the number of values and punctuation marks. Words inside strings are counted too.
std::size_t estimate_tokens(std::string_view text) {
  // Byte by byte, this would take as long as reading the profile. The last block ends in the
  // padding.
  using Block [[gnu::vector_size(16)]] = unsigned char;
  const auto is_mark = [](Block bytes) {
    return (bytes == ',') | (bytes == ':') | ((bytes | 0x20) == '{') | ((bytes | 0x20) == '}');
  };
  std::size_t tokens = 0;
  for (std::size_t start = 0; start < text.size(); start += sizeof(Block)) {
    Block last;
    Block next;
    std::memcpy(&last, text.data() + start, sizeof last);
    std::memcpy(&next, text.data() + start + 1, sizeof next);
    const auto starts = is_mark(next) | ((next > ' ') & (is_mark(last) | (last <= ' '))) |
                        ((next == '"') & (last == '"'));
    // The multiplication adds up the bytes of a word in its highest byte.
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(starts & 1);
    tokens += (low + high) * 0x01010101'01010101 >> 56;
  }
  return tokens;
}

/// simdjson makes an index of all tokens in one step, which nothing can interrupt.
simdjson::ondemand::document index_document(simdjson::ondemand::parser& parser,
                                            std::string_view text) {
  constexpr std::size_t kBytesForAToken = sizeof(std::uint32_t);
  if (kBytesForAToken * text.size() >= budget::bytes_left())
    budget::expect_bytes(kBytesForAToken * estimate_tokens(text));
  // The parser reserves memory for the worst case, and most of that is never touched.
  const budget::Metered unmetered(nullptr);
  return parser.iterate(text, text.size() + Bytes::kPadding).value();
}

}  // namespace

void Document::read(const std::function<void(Value)>& reader) {
  try {
    if (document_) {
      document_->rewind();
    } else {
      document_ = index_document(parser_, bytes_.data);
    }
    reader(document_->get_value());
    // Only a document that was read to its end has no location.
    if (document_->current_location().error() == simdjson::SUCCESS) {
      throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
    }
  } catch (const simdjson::simdjson_error& error) {
    document_.reset();
    if (error.error() == simdjson::CAPACITY) throw Error("JSON is limited to 4 GiB");
    throw Error(find_syntax_error(bytes_.data).value_or(error.what()));
  }
}

void Document::read_inside(const std::vector<std::string_view>& envelopes,
                           const std::function<void(Value)>& reader) {
  const std::function<void(Value, std::size_t)> open = [&](Value value, std::size_t depth) {
    if (depth == envelopes.size()) {
      reader(value);
    } else {
      with_field(value, envelopes[depth], [&](Value inner) { open(inner, depth + 1); });
    }
  };
  read([&](Value root) { open(root, 0); });
}

void read(Input& input, const std::function<void(Value)>& reader) {
  input.json().read_inside(input.envelopes(), reader);
}

std::optional<std::string_view> text(Value value) {
  if (value.type() != simdjson::ondemand::json_type::string) return std::nullopt;
  const std::string_view written = scalar_text(value);
  std::string_view unescaped;
  if (written.find('\\') == std::string_view::npos) {
    static_cast<void>(value.get_raw_json_string());
    return written;
  }
  // JavaScript allows half a surrogate pair, which UTF-8 cannot hold. Such a string is left
  // escaped.
  return value.get_string().get(unescaped) == simdjson::SUCCESS ? unescaped : written;
}

std::optional<std::string_view> label(Value value) {
  return value.type() == simdjson::ondemand::json_type::number ? scalar_text(value) : text(value);
}

std::vector<std::string_view> texts(Value array) {
  std::vector<std::string_view> strings;
  for_each_item(array, [&](Value item) { strings.push_back(text(item).value_or("")); });
  return strings;
}

bool is_true(Value value) { return scalar_text(value) == "true"; }

[[gnu::noinline]] std::optional<double> number(Value value) {
  const std::optional<double> parsed = parse_number<double>(scalar_text(value));
  return parsed && std::isfinite(*parsed) ? parsed : std::nullopt;
}

std::optional<std::int64_t> detail::integer_from_text(Value value) {
  if (const auto quoted = parse_number<std::int64_t>(scalar_text(value))) return quoted;
  const std::optional<double> real = number(value);
  if (!real || std::abs(*real) >= 0x1p63 || *real != std::trunc(*real)) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

std::optional<std::uint64_t> identifier(Value value) {
  if (const auto whole = parse_number<std::uint64_t>(scalar_text(value))) return whole;
  return integer(value);
}

std::int32_t int32_or(Value value, std::int32_t fallback) {
  const std::optional<std::int64_t> whole = integer(value);
  return whole && std::in_range<std::int32_t>(*whole) ? static_cast<std::int32_t>(*whole)
                                                      : fallback;
}

[[gnu::noinline]] std::optional<Duration> detail::fractional_microseconds(Value value) {
  constexpr std::int64_t kLimit = kMaxTime.count() / 1000;
  const std::optional<double> real = number(value);
  if (!real || std::abs(*real) >= static_cast<double>(kLimit)) return std::nullopt;
  const double whole = std::floor(*real);  // Scaled apart, an epoch time keeps all its digits.
  return std::chrono::microseconds(static_cast<std::int64_t>(whole)) +
         Duration(std::llround((*real - whole) * 1000));
}

}  // namespace stackwire::json
