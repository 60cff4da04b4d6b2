#pragma once

#include <functional>

#include "profile/base/output_generator.h"
#include "protocol/recording/deferred_work.h"

namespace stackwire::cdp {

/// Output that a client reads through the IO domain. It is made as it is read.
class IoStream {
 public:
  IoStream(std::function<OutputGenerator()> write, bool binary, Effort effort)
      : write_(std::move(write)), pieces_(write_()), binary_(binary), effort_(effort) {}

  /// Returns at most `size` bytes, and an empty string only at the end. A UTF-8 character is never
  /// split, even if it is longer than `size`.
  std::string read(std::size_t size);
  /// Seeking backwards generates the output again from the start.
  void seek(std::size_t offset);

  /// The effort of one read or seek.
  [[nodiscard]] Effort effort() const { return effort_; }
  [[nodiscard]] bool binary() const { return binary_; }

 private:
  /// The output that has not been read yet: at least `size` bytes, unless the output ends first.
  std::string_view peek(std::size_t size);
  void skip(std::size_t size);

  std::function<OutputGenerator()> write_;
  OutputGenerator pieces_;
  bool binary_;
  Effort effort_;
  std::string buffer_;
  std::size_t consumed_ = 0;
  std::size_t position_ = 0;
};

}  // namespace stackwire::cdp
