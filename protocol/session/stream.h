#pragma once

#include <functional>

#include "profile/base/output_generator.h"

namespace stackwire::cdp {

/// Output that a client reads through the IO domain. It is made as it is read.
class Stream {
 public:
  Stream(std::function<OutputGenerator()> write, bool binary)
      : write_(std::move(write)), pieces_(write_()), binary_(binary) {}

  /// At most `size` bytes. Text ends between two characters, so if the next character alone is
  /// longer than `size`, it comes whole.
  std::string read(std::size_t size);
  /// Going back writes the output again from its start.
  void seek(std::size_t offset);

  [[nodiscard]] bool at_end();
  [[nodiscard]] bool binary() const { return binary_; }

 private:
  /// What is made and not read: at least `size` bytes, unless the output ends first.
  std::string_view peek(std::size_t size);
  void skip(std::size_t size);

  std::function<OutputGenerator()> write_;
  OutputGenerator pieces_;
  bool binary_;
  std::string buffer_;
  std::size_t consumed_ = 0;
  std::size_t position_ = 0;
};

}  // namespace stackwire::cdp
