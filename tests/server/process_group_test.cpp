#include "server/capture/groups/process_group.h"

#include <gmock/gmock.h>

#include "profile/base/error.h"

namespace stackwire::native {
namespace {

using namespace std::string_literals;

TEST(ProcessNames, MatchesTheNameTheProgramAndWholeWordsOfTheTitle) {
  const ProcessNames script{"python3", "/usr/bin/python3\0-u\0/srv/shop.py\0--port\0eighty\0"s};
  for (const char* text : {"python3", "/usr/bin/python3", "shop.py", "python3 shop.py"})
    EXPECT_TRUE(script.matches(text)) << text;
  for (const char* text : {"python", "shop", "hop.py", "eighty"})
    EXPECT_FALSE(script.matches(text)) << text;
}

TEST(ProcessNames, MatchesATitleThatAProcessHasSet) {
  const ProcessNames worker{"gunicorn", "gunicorn: worker [shop]\0\0\0"s};
  for (const char* text : {"gunicorn", "gunicorn: worker", "shop"})
    EXPECT_TRUE(worker.matches(text)) << text;
  EXPECT_FALSE(worker.matches("gunicorn: master"));
}

TEST(ProcessNames, MatchesANameThatTheKernelHasCut) {
  const ProcessNames server{"inventory-servi", "./inventory-service\0"s};
  EXPECT_TRUE(server.matches("inventory-service"));
  EXPECT_FALSE(server.matches("inventory-service2"));
}

TEST(ProcessGroup, ReadsTheCgroupOfEitherVersion) {
  EXPECT_EQ(cgroup_in("0::/system.slice/a:b.service\n"), "/system.slice/a:b.service");
  EXPECT_EQ(cgroup_in("4:cpu,cpuacct:/other\n1:name=systemd:/docker/ab\n0::/\n"), "/docker/ab");
  EXPECT_EQ(cgroup_in(""), "");
}

TEST(ProcessGroup, RefusesACgroupThatDoesNotExist) {
  EXPECT_THROW(ProcessGroup({GroupChoice::Kind::cgroup, "/no.slice/such.service"}, false), Error);
}

}  // namespace
}  // namespace stackwire::native
