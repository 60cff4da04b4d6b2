#include "tests/support/event_log.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using namespace native;
using Fields = nlohmann::json;

Fields fields_of(const SampleRecord& sample, std::size_t stack) {
  if (!sample.wait) return {"sample", stack, sample.period};
  const WaitFacts& facts = *sample.wait;
  const KernelThreadId ender = facts.ender.value_or(KernelThreadId{});
  return {"wait",    stack,    to_string(facts.cause), facts.is_certain, facts.object,
          ender.pid, ender.tid};
}

/// Returns null for a record that the ledger does not use.
Fields fields_of(const Record& record) {
  if (const auto* name = std::get_if<NameRecord>(&record.body))
    return {name->exec ? "exec" : "name", name->name};
  if (const auto* fork = std::get_if<ForkRecord>(&record.body))
    return {"fork", fork->parent_pid, fork->parent_tid};
  if (std::holds_alternative<ExitRecord>(record.body)) return {"exit"};
  if (const auto* change = std::get_if<SwitchRecord>(&record.body))
    return {"switch", change->to, change->cpu.value_or(0)};
  return {};
}

class LogReplay {
 public:
  explicit LogReplay(const Fields& header)
      : ledger_({.with_switches = header[0],
                 .with_wait_stacks = header[1],
                 .user_only_period = Duration(header[2])},
                batch_) {}

  void add(const Fields& line) {
    if (line.is_string()) return stacks_.push_back(line);
    now_ += Duration(line[0]);
    const Record record{now_, line[1], line[2]};
    const std::string kind = line[3];
    if (kind == "sample") {
      ledger_.add_sample(record, {now_, stack_of(batch_, stacks_.at(line[4]))}, line[5]);
    } else if (kind == "wait") {
      WaitFacts facts{parse_wait_cause(line[5].get<std::string>()).value(), line[6], line[7]};
      if (line[9] != 0) facts.ender = {line[8], line[9]};
      ledger_.explain_wait(record, stack_of(batch_, stacks_.at(line[4])), facts);
    } else if (kind == "name") {
      ledger_.rename(record, line[4].get<std::string>());
    } else if (kind == "exec") {
      ledger_.exec(record, line[4].get<std::string>());
    } else if (kind == "fork") {
      ledger_.fork(record, {line[4], line[5]});
    } else if (kind == "exit") {
      ledger_.exit(record);
    } else if (kind == "switch") {
      ledger_.switch_to(record, {.to = line[4], .cpu = line[5].get<std::uint32_t>()});
    } else {
      ledger_.close_batch(now_);
      copy_into(whole_, std::exchange(batch_, ProfileBuilder()).draft());
    }
  }

  Profile finish() && { return std::move(whole_).finish(); }

 private:
  ProfileBuilder whole_;
  ProfileBuilder batch_;
  ThreadTracker ledger_;
  std::vector<std::string> stacks_;
  Timestamp now_;
};

}  // namespace

EventLogWriter::EventLogWriter(const ThreadTracker::Timing& timing)
    : text_(Fields{timing.with_switches, timing.with_wait_stacks, timing.user_only_period.count()}
                .dump() +
            '\n') {}

void EventLogWriter::add(const Record& record, const std::string& stack) {
  Fields fields = fields_of(record);
  if (const auto* sample = std::get_if<SampleRecord>(&record.body)) {
    const auto [known, is_new] = stacks_.try_emplace(stack, stacks_.size());
    if (is_new) text_ += Fields(stack).dump() + '\n';
    fields = fields_of(*sample, known->second);
  }
  if (fields.is_null()) return;
  const Duration step = record.time - std::exchange(previous_, record.time);
  fields.insert(fields.begin(), {step.count(), record.pid, record.tid});
  text_ += fields.dump() + '\n';
}

void EventLogWriter::close_batch(Timestamp now) {
  text_ += Fields{(now - std::exchange(previous_, now)).count(), 0, 0, "batch"}.dump() + '\n';
}

Profile replay_event_log(const std::string& text) {
  std::istringstream lines(text);
  std::string line;
  std::getline(lines, line);
  LogReplay replay(Fields::parse(line));
  while (std::getline(lines, line)) replay.add(Fields::parse(line));
  return std::move(replay).finish();
}

std::string totals_of(const Profile& profile) {
  std::string text;
  for (const Thread& thread : profile.threads) {
    std::map<std::string, Duration> totals;
    if (thread.watched) totals["life"] = thread.watched->length();
    for (const Sample sample : thread.samples(profile.default_metric()))
      totals["in " + names_of(profile, sample.stack)] += Duration(sample.worth());
    for (const Wait& wait : thread.waits) {
      totals[fmt::format("{} ({}) in {}", to_string(wait.kind),
                         profile.label_value(wait.labels, kCauseKey),
                         names_of(profile, wait.stack))] += wait.time.length();
    }
    for (const auto& [what, time] : totals)
      text += fmt::format("{} {}: {} {}\n", thread.name, thread.tid, to_microseconds(time), what);
  }
  return text;
}

}  // namespace stackwire::testing
