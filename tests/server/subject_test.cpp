#include "server/capture/groups/subject.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "profile/model/profile.h"

namespace stackwire::native {
namespace {

/// A bar in `words` stands for a zero byte.
std::string process_title(const std::string& name, std::string words) {
  std::ranges::replace(words, '|', '\0');
  return Process{1, name, subject_in(words)}.title();
}

TEST(ProcessTitle, HasTheScriptOrTheCompiledFile) {
  EXPECT_EQ(process_title("cc1plus", "/usr/lib/cc1plus|-o|a.s|src/heavy.cpp|"),
            "cc1plus heavy.cpp");
  EXPECT_EQ(process_title("node", "node|-r|hook.js|/usr/bin/tsc|main.ts|"), "node tsc");
  EXPECT_EQ(process_title("python3", "python3.12|-X|dev|-m|pytest|a.py|"), "python3 pytest");
  EXPECT_EQ(process_title("gunicorn", "/usr/bin/python3|/usr/bin/gunicorn|app|"), "gunicorn");
  EXPECT_EQ(process_title("java", "java|-cp|lib/a.jar|-ea|com.shop.Main|"), "java Main");
  EXPECT_EQ(process_title("java", "java|-jar|target/shop.jar|"), "java shop.jar");
}

TEST(ProcessTitle, IsTheOneThatTheProcessGaveItself) {
  EXPECT_EQ(process_title("postgres", "postgres: checkpointer |||"), "postgres: checkpointer");
  EXPECT_EQ(process_title("node", "api|||"), "node api");
  EXPECT_EQ(process_title("chrome", "/opt/chrome --type=renderer --lang=en|"), "chrome renderer");
}

TEST(ProcessTitle, HasNoOtherArgument) {
  EXPECT_EQ(process_title("sh", "/bin/sh|-ec|login secret|"), "sh");
  EXPECT_EQ(process_title("node", "node|-e|secret|"), "node");
  EXPECT_EQ(process_title("mysql", "mysql|-p|secret|"), "mysql");
  EXPECT_EQ(process_title("node", "npm publish --otp secret|"), "node npm publish");
  EXPECT_EQ(process_title("app", "app|"), "app");
  EXPECT_EQ(process_title("app", ""), "app");
}

}  // namespace
}  // namespace stackwire::native
