#include "server/sources/heap_agents/agent_heap.h"

#include <gmock/gmock.h>

#include "profile/base/error.h"
#include "server/sources/dart/class_sizes.h"

namespace stackwire::remote {
namespace {

using managed_heap::Message;
using managed_heap::MessageKind;
using ::testing::ElementsAre;

/// An object of this size is always sampled, and weighs its size.
constexpr std::int64_t kHugeObject = 1 << 30;

Timestamp heap_time(std::int64_t nanoseconds) { return Timestamp(Duration(nanoseconds)); }

/// When each block was allocated and released, or -1 if it is held, and whether it is leaked.
using BlockLife = std::tuple<std::int64_t, std::int64_t, bool>;
std::vector<BlockLife> lives_of_blocks(const Profile& profile) {
  std::vector<BlockLife> lives;
  for (const Block& block : profile.threads.at(0).blocks) {
    lives.emplace_back(
        block.allocated.time_since_epoch().count(),
        block.released == kStillHeld ? -1 : block.released.time_since_epoch().count(),
        block.is_leaked);
  }
  return lives;
}

class AgentHeapTest : public ::testing::Test {
 protected:
  /// A stream may be cut anywhere, so this delivers one byte at a time.
  void send(Message message, std::string_view payload = {}) {
    message.payload_bytes = payload.size();
    std::string bytes(reinterpret_cast<const char*>(&message), sizeof message);
    for (const char byte : bytes.append(payload)) heap.receive({&byte, 1}, builder);
  }
  void allocate(std::uint64_t id, std::int64_t time) {
    send({.kind = MessageKind::allocation, .id = id, .time = time, .size = kHugeObject});
  }
  void release(std::uint64_t id, std::int64_t time) {
    send({.kind = MessageKind::release, .id = id, .time = time});
  }
  void collection(std::int64_t time) { send({.kind = MessageKind::collection, .time = time}); }
  Profile finish() {
    heap.close_batch(builder);
    return std::move(builder).finish();
  }

  ProfileBuilder builder{Clock::monotonic};
  AgentHeap heap{{7, "java", [](std::uint32_t tid) { return tid; },
                  [](const std::string& file, bool) { return file; }}};
};

TEST_F(AgentHeapTest, NamesJavaFramesAndClasses) {
  using namespace std::string_view_literals;
  send({.kind = MessageKind::frame, .line = 12, .first_line = 10},
       "Lcom/shop/Cart;\0add\0Cart.java\0"sv);
  send({.kind = MessageKind::allocation, .id = 1, .size = kHugeObject, .depth = 2},
       "\1\0\0\0\0\0\0\0[[Ljava/lang/String;"sv);
  const Profile profile = finish();
  const Block& block = profile.threads.at(0).blocks.at(0);
  const Function& function = profile[profile.function_of(block.stack)];
  EXPECT_EQ(function.name, "com.shop.Cart.add");
  EXPECT_EQ(function.url, "com/shop/Cart.java");
  EXPECT_EQ(function.line, 9);
  EXPECT_EQ(profile.location_of(block.stack).line, 12U);
  EXPECT_EQ(profile[profile.function_of(profile[block.stack].caller)].name, "(truncated)");
  EXPECT_EQ(profile.label_value(block.labels, kClassKey), "java.lang.String[][]");
  EXPECT_EQ(block.bytes, kHugeObject);
}

TEST_F(AgentHeapTest, HoldsAnObjectOnlyIfItSurvivesACollection) {
  allocate(1, 10);
  allocate(2, 20);
  release(1, 30);
  collection(30);
  release(2, 40);
  EXPECT_THAT(lives_of_blocks(finish()),
              ElementsAre(BlockLife(10, 10, false), BlockLife(20, 40, false)));
}

TEST_F(AgentHeapTest, ReleasesGarbageInsideTheRecordingThatHasEnded) {
  allocate(1, 10);
  collection(20);
  heap.await_collection(heap_time(50));
  release(1, 60);
  EXPECT_TRUE(heap.awaits_collection());
  send({.kind = MessageKind::collected});
  EXPECT_FALSE(heap.awaits_collection());
  EXPECT_THAT(lives_of_blocks(finish()), ElementsAre(BlockLife(10, 50, false)));
}

TEST_F(AgentHeapTest, LeaksOnlySurvivorsOfAKilledProgramAndSaysSo) {
  allocate(1, 10);
  collection(20);
  allocate(2, 30);
  heap.end(heap_time(40), builder);
  const Profile profile = finish();
  EXPECT_THAT(lives_of_blocks(profile),
              ElementsAre(BlockLife(10, 40, true), BlockLife(30, 30, false)));
  EXPECT_EQ(profile.diagnostics.at(0).code, "heap_not_collected");
}

TEST_F(AgentHeapTest, RefusesAnUnknownFrame) {
  EXPECT_THROW(send({.kind = MessageKind::allocation, .depth = 1}, "abcd"), Error);
}

TEST_F(AgentHeapTest, RefusesAStackThatIsCutShort) {
  const std::string one_frame(4, '\0');
  send({.kind = MessageKind::allocation, .id = 1, .size = kHugeObject, .depth = 1}, one_frame);
  EXPECT_THROW(
      send({.kind = MessageKind::allocation, .id = 2, .size = kHugeObject, .depth = 2}, one_frame),
      Error);
}

TEST_F(AgentHeapTest, RefusesAnInvalidHeader) {
  EXPECT_THROW(heap.receive(std::string(1000, '\xff'), builder), Error);
}

TEST(DartClassSizes, ReleasesTheNewestBytesOfAClassThatShrinks) {
  ProfileBuilder builder(Clock::monotonic);
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::stated);
  ClassSizes sizes;
  for (const auto& [time, bytes] : {std::pair(10, 100), {20, 150}, {30, 70}}) {
    sizes.add(Bytes::from(R"({"result":{"members":[{"class":{"name":"Cart"},"bytesCurrent":)" +
                          std::to_string(bytes) + "}]}}"),
              heap_time(time), thread, builder);
  }
  const Profile profile = std::move(builder).finish();
  EXPECT_THAT(
      lives_of_blocks(profile),
      ElementsAre(BlockLife(10, 30, false), BlockLife(10, -1, false), BlockLife(20, 30, false)));
  EXPECT_THAT(profile.threads[0].blocks,
              ElementsAre(::testing::Field(&Block::bytes, 30), ::testing::Field(&Block::bytes, 70),
                          ::testing::Field(&Block::bytes, 50)));
}

}  // namespace
}  // namespace stackwire::remote
