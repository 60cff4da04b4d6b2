#include "profile/formats/jfr/metadata.h"

#include "profile/base/error.h"
#include "profile/base/scanning.h"

namespace stackwire::jfr {

// The event holds a table of strings, and then a tree of elements with attributes, as XML has.
Types read_types(Cursor event) {
  constexpr std::size_t kMostFields = 256;
  for (int skipped = 0; skipped < 3; ++skipped)
    event.varint();  // Its start, its duration and its id.
  std::vector<std::string> strings;
  for (std::uint64_t left = event.count(); left > 0; --left) strings.push_back(event.text().text);
  const auto next_string = [&]() -> std::string_view {
    const std::uint64_t index = event.varint();
    if (index >= strings.size()) throw Error("its metadata refers to a string that does not exist");
    return strings[index];
  };

  Types types;
  Type* latest = nullptr;
  // Fields follow their class directly, so the tree can be read as a flat list.
  for (std::uint64_t left = 1; left > 0; left += event.count() - 1) {
    const std::string_view element = next_string();
    std::map<std::string_view, std::string_view> attributes;
    for (std::uint64_t count = event.count(); count > 0; --count) {
      const std::string_view key = next_string();
      attributes[key] = next_string();
    }
    const auto number = [&](std::string_view key) {
      return parse_number<std::uint64_t>(attributes[key]).value_or(0);
    };
    constexpr std::size_t kMostNameBytes = 256;
    const std::string name(attributes["name"].substr(0, kMostNameBytes));
    if (element == "class") {
      latest = &(types[number("id")] = {name});
    } else if (element == "field" && latest != nullptr) {
      if (latest->fields.size() == kMostFields) throw Error("a type has more than 256 fields");
      latest->fields.push_back(
          {name, number("class"), attributes["constantPool"] == "true", number("dimension") > 0});
    }
  }
  return types;
}

}  // namespace stackwire::jfr
