#include <gmock/gmock.h>

#include "profile/model/builder.h"
#include "profile/query/unnamed_code.h"

namespace stackwire::testing {
namespace {

class UnreadRuntimes : public ::testing::Test {
 protected:
  /// Adds samples of a millisecond. A frame is a name and a library, and the outermost comes first.
  void add(int samples, const std::vector<std::pair<std::string, std::string>>& frames) {
    StackId stack = StackId::idle;
    for (const auto& [name, library] : frames) {
      stack = builder_.stack(
          stack,
          builder_.function({.kind = FunctionKind::native, .name = name, .library = library}));
    }
    builder_.add_sample(builder_.thread(builder_.process(1), ++threads_, Pacing::stated),
                        {.stack = stack, .duration = std::chrono::milliseconds(samples)});
  }

  /// The code and the last argument of each diagnostic.
  std::vector<std::string> diagnostics() {
    Profile profile = std::move(builder_).finish();
    warn_of_unnamed_code(profile);
    warn_of_unnamed_code(profile);
    std::vector<std::string> found;
    for (const Diagnostic& each : profile.diagnostics)
      found.push_back(each.code + ' ' + each.arguments.at(1));
    return found;
  }

 private:
  ProfileBuilder builder_;
  int threads_ = 0;
};

using ::testing::ElementsAre;

TEST_F(UnreadRuntimes, AnInterpreterIsNamedInPlaceOfItsMissingSymbols) {
  add(90, {{"perl_run", "perl"}, {"perl+0x10", "perl"}});
  add(10, {{"main", "make"}});
  EXPECT_THAT(diagnostics(), ElementsAre("runtime_not_read Perl"));
}

TEST_F(UnreadRuntimes, AOneLinerInABuildIsNotMentioned) {
  add(5, {{"perl_run", "perl"}, {"perl+0x10", "perl"}});
  add(95, {{"cc1+0x10", "cc1"}});
  EXPECT_THAT(diagnostics(), ElementsAre("unsymbolized_code cc1"));
}

TEST_F(UnreadRuntimes, UnnamedCodeOfItsJitCountsForARuntime) {
  add(50, {{"[jit]", ".NET"}, {"libcoreclr.so+0x10", "libcoreclr.so"}});
  add(50, {{"libcoreclr.so+0x20", "libcoreclr.so"}});
  EXPECT_THAT(diagnostics(), ElementsAre("runtime_not_read .NET"));
}

TEST_F(UnreadRuntimes, AStubThatThePerfMapLacksIsNotMentioned) {
  add(100, {{"[jit]", "Erlang"}, {"$shop:total/1", "[jit]"}});
  EXPECT_THAT(diagnostics(), ElementsAre());
}

}  // namespace
}  // namespace stackwire::testing
