#include "tests/support/jfr_writer.h"

#include <algorithm>

namespace stackwire::testing {
namespace {

/// The ids 0 and 1 are those of the metadata and of the constants.
constexpr std::uint64_t kJfrLong = 2;
constexpr std::uint64_t kJfrString = 3;
constexpr std::uint64_t kJfrClass = 4;
constexpr std::uint64_t kJfrMethod = 5;
constexpr std::uint64_t kJfrFrame = 6;
constexpr std::uint64_t kJfrStack = 7;
constexpr std::uint64_t kJfrThread = 8;

constexpr std::uint64_t kJfrTicksPerSecond = 1'000'000'000;

std::string jfr_number(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::string jfr_text(const std::string& text) { return '\3' + jfr_number(text.size()) + text; }

/// The size includes its own bytes, so it is padded to four of them.
std::string jfr_record(std::uint64_t type, const std::string& body) {
  const std::string rest = jfr_number(type) + body;
  std::string size = jfr_number((rest.size() + 4) | 1U << 28U).substr(0, 4);
  size.back() = static_cast<char>(size.back() & 0x7F);
  return size + rest;
}

/// The keys count from 1.
std::string jfr_pool(std::uint64_t type, const std::vector<std::string>& constants) {
  std::string bytes = jfr_number(type) + jfr_number(constants.size());
  for (std::size_t i = 0; i < constants.size(); ++i) bytes += jfr_number(i + 1) + constants[i];
  return bytes;
}

}  // namespace

std::vector<JfrWriter::Type> JfrWriter::basic_types() {
  return {
      {},
      {},
      {"long"},
      {"java.lang.String"},
      {"java.lang.Class", {{"name", kJfrString}}},
      {"jdk.types.Method", {{"type", kJfrClass}, {"name", kJfrString}, {"descriptor", kJfrString}}},
      {"jdk.types.StackFrame", {{"method", kJfrMethod, true}}},
      {"jdk.types.StackTrace", {{"frames", kJfrFrame, false, true}}},
      {"java.lang.Thread", {{"javaName", kJfrString}, {"osThreadId", kJfrLong}}}};
}

std::uint64_t JfrWriter::id_of(const std::string& type) {
  const auto id =
      static_cast<std::size_t>(std::ranges::find(types_, type, &Type::name) - types_.begin());
  if (id == types_.size()) types_.push_back({type});
  return id;
}

JfrWriter::Stack JfrWriter::stack(const std::vector<Frame>& innermost_first) {
  std::string frames = jfr_number(innermost_first.size());
  for (const Frame& frame : innermost_first) {
    methods_.push_back(jfr_text(frame.holder) + jfr_text(frame.name) + jfr_text(frame.descriptor));
    frames += jfr_number(methods_.size());
  }
  stacks_.push_back(frames);
  return Stack{stacks_.size()};
}

void JfrWriter::event(const std::string& type, Stack stack, const Fields& fields) {
  const std::uint64_t id = id_of(type);
  std::vector<Field> described = {
      {"startTime", kJfrLong}, {"eventThread", kJfrThread, true}, {"stackTrace", kJfrStack, true}};
  ticks_ += kJfrTicksPerSecond;
  std::string body =
      jfr_number(ticks_) + jfr_number(1) + jfr_number(static_cast<std::uint64_t>(stack));
  for (const auto& [name, value] : fields) {
    const auto* text = std::get_if<std::string>(&value);
    described.push_back({name, text != nullptr ? kJfrString : kJfrLong});
    body += text != nullptr ? jfr_text(*text) : jfr_number(std::get<std::uint64_t>(value));
  }
  if (types_[id].fields.empty()) types_[id].fields = described;
  events_ += jfr_record(id, body);
}

void JfrWriter::execution_sample(Stack stack, const std::string& state) {
  event("jdk.ExecutionSample", stack, {{"state", state}});
}

void JfrWriter::setting(const std::string& type, const std::string& name,
                        const std::string& value) {
  event("jdk.ActiveSetting", {}, {{"id", id_of(type)}, {"name", name}, {"value", value}});
}

std::string JfrWriter::metadata() const {
  std::string strings;
  std::uint64_t string_count = 0;
  // An element is its name, and then the keys and values of its attributes.
  const auto element = [&](const std::vector<std::string>& words, std::size_t children) {
    std::string coded;
    for (const std::string& word : words) {
      strings += jfr_text(word);
      coded += jfr_number(string_count++);
      if (&word == words.data()) coded += jfr_number(words.size() / 2);
    }
    return coded + jfr_number(children);
  };
  std::string tree = element({"root"}, types_.size() - kJfrLong);
  for (std::size_t id = kJfrLong; id < types_.size(); ++id) {
    tree += element({"class", "name", types_[id].name, "id", std::to_string(id)},
                    types_[id].fields.size());
    for (const Field& field : types_[id].fields) {
      tree +=
          element({"field", "name", field.name, "class", std::to_string(field.type), "constantPool",
                   field.is_pooled ? "true" : "false", "dimension", field.is_array ? "1" : "0"},
                  0);
    }
  }
  return jfr_record(0, std::string(3, '\0') + jfr_number(string_count) + strings + tree);
}

std::string JfrWriter::bytes() const {
  constexpr std::uint64_t kHeaderSize = 68;
  const std::string constants =
      jfr_record(1, std::string(4, '\0') + jfr_number(3) + jfr_pool(kJfrMethod, methods_) +
                        jfr_pool(kJfrStack, stacks_) +
                        jfr_pool(kJfrThread, {jfr_text("main") + jfr_number(7)}));
  const std::string types = metadata();
  const std::string records = types + constants + events_;
  std::string header("FLR\0\0\2\0\0", 8);
  // The size; the places of the constants and the metadata; the start and the length in
  // nanoseconds; the start in ticks, and their rate.
  for (const std::uint64_t number :
       {kHeaderSize + records.size(), kHeaderSize + types.size(), kHeaderSize, kJfrTicksPerSecond,
        ticks_ + kJfrTicksPerSecond, std::uint64_t{0}, kJfrTicksPerSecond}) {
    for (int shift = 56; shift >= 0; shift -= 8) header += static_cast<char>(number >> shift);
  }
  return header + std::string("\0\0\0\1", 4) + records;
}

}  // namespace stackwire::testing
