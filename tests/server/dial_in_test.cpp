#include <gmock/gmock.h>

#include <list>

#include "server/sources/dial_in/runtime_connection.h"

namespace stackwire::testing {
namespace {

TEST(DialIn, AtTheLimitANewRuntimeReplacesOnlyADisconnectedOne) {
  Service service;
  dial_in::Runtimes runtimes(service);
  std::list<dial_in::RuntimeConnection> connections;
  const auto hello = [&](const std::string& name) {
    connections.emplace_back(runtimes).receive(R"({"type":"hello","runtimeName":")" + name + "\"}");
    return connections.back().next_message().value_or("");
  };
  for (std::size_t i = 0; i < dial_in::kMaxRuntimes; ++i) ASSERT_EQ(hello("worker"), "");
  EXPECT_THAT(hello("late"), ::testing::HasSubstr("256 runtimes are connected"));
  connections.pop_front();
  EXPECT_EQ(hello("later"), "");
  EXPECT_EQ(service.targets.size(), dial_in::kMaxRuntimes);
  EXPECT_EQ(service.targets.front().info().title, "later");
}

TEST(DialIn, BytesBeyondTheRateDelayTheNextRead) {
  Service service;
  dial_in::Runtimes runtimes(service);
  dial_in::RuntimeConnection connection(runtimes);
  const std::string large = 'x' + std::string(dial_in::kMaxMessageBytes - 1, ' ');
  const Timestamp before = monotonic_now();
  connection.receive(large);
  EXPECT_LT(connection.ready_at(), monotonic_now());
  for (int i = 0; i < 3; ++i) connection.receive(large);
  EXPECT_GE(connection.ready_at(), before + std::chrono::seconds(1));
}

}  // namespace
}  // namespace stackwire::testing
