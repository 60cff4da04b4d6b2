#include <gtest/gtest.h>

#include "profile/runtimes/v8/functions.h"
#include "tests/replay/memory_image.h"

namespace stackwire::runtimes {
namespace {

/// A heap with the top-level function of one script, whose source has two lines.
class V8HeapOfOneScript : public ::testing::Test {
 protected:
  static constexpr int kOneByteString = 8;

  V8HeapOfOneScript() {
    layout_.types = {.map = 200,
                     .shared_info = 201,
                     .shared_info_wrapper = -1,
                     .scope_info = 202,
                     .script = 203,
                     .debug_info = -1,
                     .first_non_string = 128};
    layout_.shared_info_name = layout_.script_source = 8;
    layout_.shared_info_script = layout_.script_name = 16;
    layout_.script_source_url = 40;
    map_of_maps_ = add({next_ + 1, std::uint64_t{200} << 32});
    string_map_ = map_of(kOneByteString);
    source_ = add({string_map_, std::uint64_t{3} << 32, 'a' | '\n' << 8 | 'b' << 16});
    function_ = add({map_of(201), add({map_of(202)}), add({map_of(203), source_})});
  }

  /// Writes an object, and returns the tagged pointer to it.
  std::uint64_t add(std::vector<std::uint64_t> words) {
    words.resize(32);
    memory_->write(next_, {reinterpret_cast<const char*>(words.data()), 8 * words.size()});
    return std::exchange(next_, next_ + 8 * words.size()) + 1;
  }
  std::uint64_t map_of(std::uint64_t type) { return add({map_of_maps_, type << 32}); }
  void set_map_of_source(std::uint64_t word) {
    memory_->write(source_ - 1, {reinterpret_cast<const char*>(&word), sizeof word});
  }

  V8Layout layout_;
  std::shared_ptr<replay::MemoryImage> memory_ = std::make_shared<replay::MemoryImage>();
  std::uint64_t next_ = 0x10000;
  std::uint64_t map_of_maps_ = 0;
  std::uint64_t string_map_ = 0;
  std::uint64_t source_ = 0;
  std::uint64_t function_ = 0;
};

TEST_F(V8HeapOfOneScript, ASourceThatTheCollectorIsMovingIsReadAgainLater) {
  V8Heap heap(layout_, memory_);
  V8Functions functions(heap);
  // The collector replaces the map of a moved object with its new address, which has no tag.
  set_map_of_source(0x20000);
  EXPECT_FALSE(functions.of_shared_info(function_));
  set_map_of_source(string_map_);
  EXPECT_EQ(functions.of_shared_info(function_).value_or(V8Function{}).call_at(2).line, 2);
}

}  // namespace
}  // namespace stackwire::runtimes
