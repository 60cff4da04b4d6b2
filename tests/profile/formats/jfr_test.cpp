#include <gmock/gmock.h>

#include <map>

#include "tests/support/jfr_writer.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

/// The total of each stack in a metric.
std::map<std::string, std::int64_t> jfr_totals(const Profile& profile, std::string_view metric) {
  std::map<std::string, std::int64_t> totals;
  for (const Thread& thread : profile.threads) {
    for (const Sample sample : thread.samples(profile.find_metric(metric).value()))
      totals[names_of(profile, sample.stack)] += sample.worth();
  }
  return totals;
}

TEST(Jfr, GivesALambdaTheSameNameInEveryRunAndVersion) {
  JfrWriter file;
  for (const char* holder :
       {"shop/Cart$$Lambda$7/2065951873", "shop/Cart$$Lambda$12.1831932724",
        "shop/Cart$$Lambda$14+0x0000000800c01234.543846639",
        "shop/Cart$$Lambda+0x00007f8177090218/54", "shop/Cart$$Lambda.0x00007f8177090218",
        "shop/Cart$1", "shop/v2/Cart2000"})
    file.execution_sample(file.stack({{holder, "run"}}));
  EXPECT_THAT(jfr_totals(read_text(file.bytes()), "samples"),
              ElementsAre(Pair("shop.Cart$$Lambda.run", 5), Pair("shop.Cart$1.run", 1),
                          Pair("shop.v2.Cart2000.run", 1)));
}

TEST(Jfr, ShowsTheMachineCodeOfAsyncProfilerWithItsLibrary) {
  JfrWriter file;
  file.execution_sample(file.stack({{"", "do_syscall_64", "(Lk;)L;"},
                                    {"libjvm.so", "os::naked_yield", "()L;"},
                                    {"", "itable stub", "()L;"},
                                    {"shop/Cart", "add"}}));
  file.execution_sample(file.stack({{"shop/Cart", "add"}, {"", "break_compiled", "()L;"}}));
  const Profile profile = read_text(file.bytes());
  EXPECT_THAT(jfr_totals(profile, "samples"),
              ElementsAre(Pair("(truncated);shop.Cart.add", 1),
                          Pair("shop.Cart.add;itable stub;os::naked_yield;do_syscall_64", 1)));
  EXPECT_THAT(profile.functions, ::testing::IsSupersetOf({Function{.kind = FunctionKind::native,
                                                                   .name = "os::naked_yield",
                                                                   .library = "libjvm.so"},
                                                          Function{.kind = FunctionKind::kernel,
                                                                   .name = "do_syscall_64",
                                                                   .library = "[kernel]"}}));
}

}  // namespace
}  // namespace stackwire::testing
