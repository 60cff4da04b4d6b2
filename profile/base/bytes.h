#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace stackwire {

/// The content of a file, wherever it is held. Copies share it.
struct Bytes {
  /// This many readable bytes follow the end, because simdjson reads in blocks.
  static constexpr std::size_t kPadding = 64;

  std::string_view data;
  std::shared_ptr<const void> owner;
  /// Set for a mapped file: frees the memory of a part, which is read from disk again if needed.
  void (*release)(std::string_view part) = nullptr;

  static Bytes from(std::string content) {
    const std::size_t size = content.size();
    content.append(kPadding, '\0');
    auto held = std::make_shared<const std::string>(std::move(content));
    return {{held->data(), size}, held};
  }
};

}  // namespace stackwire
