#include <gmock/gmock.h>

#include "profile/model/builder.h"
#include "profile/render/report_text.h"
#include "profile/render/summary_text.h"

namespace stackwire::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::Pair;

std::string long_container_id() { return "0123456789ab" + std::string(52, 'c'); }

/// Three processes, whose CPU times are 1, 2 and 4 ms. Two of them share a container.
Profile profile_of_machine() {
  ProfileBuilder builder;
  const StackId stack = builder.stack(StackId::idle, builder.function({.name = "work"}));
  const std::string container = "/system.slice/docker-" + long_container_id() + ".scope";
  for (const int pid : {1, 2, 4}) {
    const ProcessIndex process = builder.process(pid);
    builder.set_name(process, pid == 1 ? "cron" : "nginx");
    builder.set_cgroup(process, pid == 1 ? "/system.slice/cron.service" : container);
    builder.add_sample(builder.thread(process, pid, Pacing::stated),
                       {.stack = stack, .duration = std::chrono::milliseconds(pid)});
  }
  return std::move(builder).finish();
}

TEST(Cgroups, ThePathNamesTheContainer) {
  const auto container = [](std::string path) {
    return Process{.cgroup = std::move(path)}.container();
  };
  const std::string id = long_container_id();
  for (const std::string& path :
       {"/docker/" + id, "/system.slice/docker-" + id + ".scope",
        "/kubepods.slice/cri-containerd-" + id + ".scope",
        "/machine.slice/libpod-" + id + ".scope/container", "/lxc.payload.outer/docker/" + id})
    EXPECT_EQ(container(path), "0123456789ab") << path;
  EXPECT_EQ(container("/lxc.payload.web/system.slice"), "web");
  EXPECT_EQ(container("/machine.slice/machine-db.scope/payload"), "db");
  EXPECT_EQ(container("/machine.slice/libpod-conmon-" + id + ".scope"), "");
  EXPECT_EQ(container("/docker/" + id + "0"), "");
  EXPECT_EQ(container("/system.slice/cron.service"), "");
}

TEST(Cgroups, GroupAndFilterProcesses) {
  const Profile profile = Selection(profile_of_machine()).copy();
  std::vector<std::pair<std::string, std::int64_t>> groups;
  for (const Report::GroupRow& row : make_grouped_report(profile, "container").groups)
    groups.emplace_back(row.name, row.self.amount);
  EXPECT_THAT(groups, ElementsAre(Pair("0123456789ab", 6'000'000), Pair("(none)", 1'000'000)));
  EXPECT_EQ(make_grouped_report(profile, "cgroup").groups.at(1).name, "/system.slice/cron.service");

  const auto threads_in = [&](const char* name) {
    return Selection(profile, {.cgroups = {name}}).threads().size();
  };
  EXPECT_EQ(threads_in("/system.slice"), 3);
  EXPECT_EQ(threads_in("/system.slice/cron.service"), 1);
  EXPECT_EQ(threads_in("0123456789ab"), 2);
  EXPECT_EQ(threads_in("/system"), 0);
}

TEST(Cgroups, ReportsListTheBusiestProcesses) {
  const Report report = make_report(profile_of_machine(), {.summary = true});
  for (const std::string& text : {report_table(report, 10), summary_text(report, 24, {}, {})})
    EXPECT_THAT(text,
                ContainsRegex("pid  process\n4.0 ms  57.1% +4  nginx  container 0123456789ab\n"));
}

}  // namespace
}  // namespace stackwire::testing
