#include "server/archive/summary.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/query/totals.h"
#include "profile/render/json_fields.h"

namespace stackwire {
namespace {

constexpr std::size_t kMaxTitleBytes = 512;
constexpr std::size_t kMaxStemTitleBytes = 60;

constexpr DiagnosticKind kProgramKilled{"program_killed", "{}, {:.1f} s into the recording."};
constexpr DiagnosticKind kProgramExited{
    "program_exited", "The program had exited when the recording was stopped.", Severity::note};

/// The profile's diagnostics, after at most one that says how the program ended.
Diagnostics with_program_end(const Profile& profile, bool has_exited) {
  const auto is_kill = [](const Marker& marker) { return marker.track == "Signals"; };
  const auto kills = std::ranges::count_if(profile.markers, is_kill);
  const bool has_failed =
      std::ranges::count(profile.diagnostics, loss::kSourceFailed, &Diagnostic::code) > 0;
  Diagnostics diagnostics;
  if (kills > 0) {
    // The last kill is named, because a program usually ends after its children.
    const Marker& last =
        *std::ranges::find_if(profile.markers.rbegin(), profile.markers.rend(), is_kill);
    const std::chrono::duration<double> time = last.time.start - profile.start();
    Diagnostic killed = kProgramKilled(utf8_prefix(last.name, kMaxTitleBytes), time.count());
    if (kills > 1)
      killed.text +=
          fmt::format(" In all, {} processes were killed: see the Signals track.", kills);
    diagnostics.push_back(std::move(killed));
  } else if (has_exited && !has_failed) {
    diagnostics.push_back(kProgramExited());
  }
  diagnostics.insert(diagnostics.end(), profile.diagnostics.begin(), profile.diagnostics.end());
  return diagnostics;
}

OrderedJson summary_with(const RecordingSummary& summary, const OrderedJson& diagnostics) {
  OrderedJson json = {{"id", summary.id},
                      {"title", summary.title},
                      {"origin", summary.origin},
                      {"format", summary.format},
                      {"created_ms", summary.created_ms},
                      {"length_us", summary.length_us},
                      {"samples", summary.samples},
                      {"rate", summary.rate},
                      {"losses", summary.losses},
                      {"file", summary.file}};
  json.update(diagnostics);
  return json;
}

Diagnostics stored_diagnostics(const OrderedJson& summary) {
  Diagnostics diagnostics;
  // Release 0.1.0 stored only the texts.
  if (!summary.contains("diagnostics")) {
    for (const OrderedJson& text : summary.at("warnings"))
      diagnostics.push_back(kUnclassified(text.get<std::string>()));
    return diagnostics;
  }
  for (const OrderedJson& item : summary.at("diagnostics")) {
    diagnostics.push_back({.code = item.at("code").get<std::string>(),
                           .severity = parse_severity(item.at("severity").get<std::string>()),
                           .arguments = item.at("arguments").get<std::vector<std::string>>(),
                           .text = item.at("text").get<std::string>()});
  }
  return diagnostics;
}

}  // namespace

RecordingSummary summarize(const Profile& profile, std::string_view title, std::string origin,
                           bool has_exited) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const MetricId metric = profile.default_metric();
  return {.id = random_id(),
          .title = std::string(utf8_prefix(title, kMaxTitleBytes)),
          .origin = std::move(origin),
          .format = profile.format,
          .created_ms = std::chrono::floor<std::chrono::milliseconds>(now).count(),
          .length_us = to_microseconds(profile.end() - profile.start()),
          .samples = profile.sample_count(),
          .rate = measured_rate(profile[metric], profile.sample_count(), total_of(profile, metric)),
          .losses = profile.losses,
          .diagnostics = with_program_end(profile, has_exited)};
}

std::string file_stem(const RecordingSummary& summary) {
  // A title is usually a command line, whose arguments may be secret, so only its first word is
  // used. An upload has the name that its client chose. A recovered title comes from a file name,
  // in which release 0.1.0 joined the arguments with dashes.
  std::string_view title = summary.title;
  const std::string_view first_word = title.substr(0, title.find_first_of(" \t\r\n"));
  title = summary.origin == "upload"      ? title.substr(first_word.rfind('/') + 1)
          : summary.origin == "recovered" ? title.substr(0, title.find('-'))
                                          : file_name(first_word);
  std::string stem;
  for (const char c : title.substr(0, kMaxStemTitleBytes)) {
    if (isascii(c) != 0 && (std::isalnum(c) != 0 || c == '_')) {
      stem += c;
    } else if (!stem.empty() && !stem.ends_with('-')) {
      stem += '-';
    }
  }
  if (stem.ends_with('-')) stem.pop_back();
  return fmt::format("{}-{:%Y%m%d-%H%M%S}", stem.empty() ? "recording" : stem,
                     fmt::localtime(summary.created_ms / 1000));
}

OrderedJson summary_json(const RecordingSummary& summary, Wording wording) {
  const Diagnostics notices = notices_of(summary.diagnostics, summary.losses, summary.samples);
  return summary_with(summary, diagnostics_json(worded(notices, wording)));
}

std::string stored_summary(const RecordingSummary& summary) {
  return json_text(summary_with(summary, stored_diagnostics_json(summary.diagnostics)));
}

RecordingSummary parse_summary(std::string_view text) {
  const OrderedJson json = OrderedJson::parse(text);
  // The JSON library would cast a floating-point number to an integer without checking its range.
  const auto is_float = [](const OrderedJson& value) { return value.is_number_float(); };
  if (std::ranges::any_of(json, is_float) || std::ranges::any_of(json.at("losses"), is_float))
    throw Error("a recording's summary has a number that is not an integer");
  RecordingSummary summary;
  json.at("id").get_to(summary.id);
  json.at("title").get_to(summary.title);
  json.at("origin").get_to(summary.origin);
  json.at("format").get_to(summary.format);
  json.at("created_ms").get_to(summary.created_ms);
  json.at("length_us").get_to(summary.length_us);
  json.at("samples").get_to(summary.samples);
  summary.rate = json.value("rate", 0);
  json.at("losses").get_to(summary.losses);
  summary.diagnostics = stored_diagnostics(json);
  json.at("file").get_to(summary.file);
  return summary;
}

}  // namespace stackwire
