#include "profile/native/symbols/v8_names.h"

#include <gtest/gtest.h>

namespace stackwire::native {
namespace {

TEST(V8Names, EveryTierIsOneFunction) {
  const Function parse{.name = "parse", .url = "file:///srv/app.js", .line = 11, .column = 16};
  for (const std::string start : {"JS:~", "JS:^", "JS:+", "JS:*", "JS:*'", "JS:o*",
                                  "JS:", "LazyCompile:*", "Function:^", "InterpretedFunction:"}) {
    EXPECT_EQ(parse_v8_name(start + "parse /srv/app.js:12:17"), parse) << start;
  }
}

TEST(V8Names, NamesAndScriptsHoldSpacesAndColons) {
  const auto parts = [](std::string_view symbol) {
    const Function function = parse_v8_name(symbol).value();
    return function.name + "|" + function.url + "|" + std::to_string(function.line + 1);
  };
  EXPECT_EQ(parts("JS:*get size /srv/my app.js:3:1"), "get size|file:///srv/my%20app.js|3");
  EXPECT_EQ(parts("JS:~get size node:fs:26:33"), "get size|node:fs|26");
  EXPECT_EQ(parts("JS:~f http://host:8080/a.js:7:2"), "f|http://host:8080/a.js|7");
  EXPECT_EQ(parts("Eval:~ /srv/app.js:1:1"), "|file:///srv/app.js|1");
  EXPECT_EQ(parts("LazyCompile:~f /srv/app.js:12"), "f|file:///srv/app.js|12");
  EXPECT_EQ(parts("JS:~f :4:2"), "f||4");
  EXPECT_EQ(parts("LazyCompile:*f"), "f||0");
}

TEST(V8Names, WebAssemblyHasTwoTiers) {
  const Function sum{.kind = FunctionKind::wasm, .name = "sum"};
  EXPECT_EQ(parse_v8_name("JS:sum-3-liftoff"), sum);
  EXPECT_EQ(parse_v8_name("JS:sum-3-turbofan"), sum);
}

TEST(V8Names, OtherNamesAreLeftAlone) {
  for (const char* symbol : {"Builtin:ArrayMap", "Function::call", "JS::Evaluate a.cc:3",
                             "JS:", "RegExp:a* b:1", "Script:main", "main"}) {
    EXPECT_EQ(parse_v8_name(symbol), std::nullopt) << symbol;
  }
}

}  // namespace
}  // namespace stackwire::native
