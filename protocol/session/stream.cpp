#include "protocol/session/stream.h"

#include "profile/base/text.h"

namespace stackwire::cdp {

std::string_view IoStream::peek(std::size_t size) {
  while (buffer_.size() - consumed_ < size) {
    const std::optional<std::string> piece = pieces_.next();
    if (!piece) break;
    buffer_.erase(0, std::exchange(consumed_, 0)).append(*piece);
  }
  return std::string_view(buffer_).substr(consumed_);
}

void IoStream::skip(std::size_t size) {
  consumed_ += size;
  position_ += size;
}

std::string IoStream::read(std::size_t size) {
  constexpr std::size_t kLongestCharacter = 4;
  const std::string_view ahead = peek(size + kLongestCharacter);
  std::string_view taken = binary_ ? ahead.substr(0, size) : utf8_prefix(ahead, size);
  while (taken.empty() && !ahead.empty()) taken = utf8_prefix(ahead, ++size);
  skip(taken.size());
  return std::string(taken);
}

void IoStream::seek(std::size_t offset) {
  if (offset < position_) *this = IoStream(write_, binary_, effort_);
  while (position_ < offset && !peek(1).empty()) skip(std::min(peek(1).size(), offset - position_));
}

}  // namespace stackwire::cdp
