#include "tests/support/profiles.h"

#include <fmt/core.h>

#include <ranges>

#include "profile/base/error.h"
#include "profile/formats/formats.h"
#include "server/system/read_file.h"

namespace stackwire::testing {

StackId stack_of(ProfileBuilder& builder, std::string_view names) {
  StackId stack = StackId::idle;
  for (const auto name : std::views::split(names, ';')) {
    stack = builder.stack(stack, builder.function({.name = {name.begin(), name.end()}}));
  }
  return stack;
}

std::string names_of(const ProfileData& profile, StackId stack) {
  std::string names;
  for (const FunctionId frame : profile.functions_of(stack)) names += profile[frame].name + ';';
  return names.substr(0, names.size() - 1);
}

Profile profile_of(const std::vector<std::pair<std::int64_t, std::string>>& samples,
                   Pacing pacing) {
  ProfileBuilder builder(Clock::monotonic);
  const ProcessIndex process = builder.process(100);
  const ThreadIndex thread = builder.thread(process, 101, pacing);
  builder.set_name(process, "app");
  builder.set_name(thread, "main");
  for (const auto& [time, names] : samples) {
    builder.add_sample(thread, {.time = at_us(time), .stack = stack_of(builder, names)});
  }
  return std::move(builder).finish();
}

Profile heap_profile() {
  ProfileBuilder builder(Clock::none);
  const MetricId space = builder.metric({"space", Unit::bytes});
  const MetricId objects = builder.metric({"objects", Unit::count});
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::stated);
  for (const auto& [stack, route, bytes, count] :
       {std::tuple("main;parse", "/home", 2048, 2), {"main;render", "/cart", 3'000'000, 10}}) {
    Sample sample{.stack = stack_of(builder, stack),
                  .value = bytes,
                  .labels = builder.with_label(LabelSetId::none, "route", route)};
    builder.add_sample(thread, space, sample);
    sample.value = count;
    builder.add_sample(thread, objects, sample);
  }
  return std::move(builder).finish();
}

std::vector<std::string> timeline_of(const Profile& profile, std::size_t thread) {
  std::vector<std::string> lines;
  for (const Sample sample : profile.threads.at(thread).samples({})) {
    lines.push_back(fmt::format("{}+{} {}", to_microseconds(sample.time.time_since_epoch()),
                                to_microseconds(sample.duration), names_of(profile, sample.stack)));
  }
  return lines;
}

Profile read_text(std::string text) { return read_profile("input", Bytes::from(std::move(text))); }

Profile read_fixture(const std::string& path) {
  return read_profile(path, read_file(STACKWIRE_FIXTURES "/" + path));
}

std::string read_error(std::string text) {
  try {
    read_text(std::move(text));
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string written(const Selection& selection, std::string_view format) {
  return output_format(format).write(selection).join();
}

TotalsByStack totals_by_stack(const Profile& profile, std::string_view metric, Filter filter) {
  filter.metric = metric;
  const Selection selection(profile, filter);
  TotalsByStack sums;
  for (const ThreadIndex thread : selection.threads()) {
    selection.for_each_sample(thread, [&](const Sample& sample) {
      sums[names_of(selection.profile(), sample.stack)] += sample.weight();
    });
  }
  return sums;
}

Report::FunctionRow function_named(const Report& report, std::string_view name) {
  for (const Report::FunctionRow& row : report.functions) {
    if (row.function.name == name) return row;
  }
  throw Error(fmt::format("the report has no function '{}'", name));
}

}  // namespace stackwire::testing
