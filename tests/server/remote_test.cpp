#include <gmock/gmock.h>

#include <random>

#include "server/sources/remote/address.h"
#include "server/sources/remote/clock_offset.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using namespace std::chrono_literals;

std::string parsed_address(std::string_view text) {
  const std::optional<remote::Address> address = remote::parse_address(text);
  return address ? address->authority() + address->path : "refused";
}

TEST(Address, TakesWhatRuntimesPrint) {
  EXPECT_EQ(parsed_address("9229"), "127.0.0.1:9229/");
  EXPECT_EQ(parsed_address("[::1]:9229"), "[::1]:9229/");
  EXPECT_EQ(parsed_address("http://localhost:8181/aB_c=/"), "localhost:8181/aB_c=/");
  EXPECT_EQ(parsed_address("ws://phone:8081/inspector/debug?page=1"),
            "phone:8081/inspector/debug?page=1");
  EXPECT_EQ(parsed_address("10.0.0.1.box.test:1?a=[1]"), "10.0.0.1.box.test:1/?a=%5B1%5D");
}

TEST(Address, RefusesInvalidAddresses) {
  for (const char* text :
       {"", "localhost", "a:0", "a:65536", "a:99999", "ftp://a:1/", "a:1/\r\nHost: b"}) {
    EXPECT_EQ(parsed_address(text), "refused") << text;
  }
}

TEST(ClockOffset, TheSameClockIsNotMovedHoweverSlowTheReply) {
  remote::ClockOffset clock;
  clock.observe({at_us(1'100), at_us(5'000)}, {at_us(1'000), at_us(900'000)});
  EXPECT_EQ(clock.estimate(), 0ns);
  EXPECT_EQ(clock.uncertainty(), 0ns);
}

TEST(ClockOffset, HoldsADriftingClockWithinItsUncertainty) {
  std::mt19937 random(1);
  std::uniform_int_distribution<std::int64_t> delay_us(100, 30'000);
  remote::ClockOffset clock;
  for (std::int64_t time = 0; time < 600'000'000; time += 1'000'000) {
    const std::int64_t ahead = 3'600'000'000 + time / 20'000;
    clock.observe({at_us(time + ahead), at_us(time + ahead)},
                  {at_us(time - delay_us(random)), at_us(time + delay_us(random))});
    const Duration error = clock.estimate() + std::chrono::microseconds(ahead);
    ASSERT_LE(std::chrono::abs(error), clock.uncertainty()) << time;
  }
  EXPECT_LT(clock.uncertainty(), 6ms);
}

TEST(ClockOffset, FollowsAClockThatJumps) {
  remote::ClockOffset clock;
  clock.observe({at_us(9'000'000), at_us(9'000'000)}, {at_us(0), at_us(200)});
  clock.observe({at_us(9'500'000), at_us(9'500'000)}, {at_us(5'000'000), at_us(5'000'200)});
  EXPECT_EQ(clock.estimate(), -4'499'900us);
}

}  // namespace
}  // namespace stackwire::testing
