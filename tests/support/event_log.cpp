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
  if (!sample.wait) return {"sample", stack, sample.period, sample.origin};
  const WaitFacts& facts = *sample.wait;
  const KernelThreadId ender = facts.ender.value_or(KernelThreadId{});
  return {"wait",    stack,    to_string(facts.cause), facts.is_certain, facts.object,
          ender.pid, ender.tid};
}

Fields fields_of(const CpuReading& reading, Timestamp time) {
  Fields fields = {"cpu",
                   reading.cpu_time.count(),
                   reading.queued_time.count(),
                   reading.kernel_time.value_or(Duration(-1)).count(),
                   reading.is_exact,
                   reading.is_baseline};
  if (const auto& schedule = reading.schedule) {
    fields.insert(fields.end(), {schedule->waits, schedule->is_blocked,
                                 (time - schedule->unchanged_until).count()});
  }
  return fields;
}

/// Returns null for a record that has no part in the totals.
Fields fields_of(const Record& record) {
  if (const auto* name = std::get_if<NameRecord>(&record.body))
    return {name->exec ? "exec" : "name", name->name};
  if (const auto* fork = std::get_if<ForkRecord>(&record.body))
    return {"fork", fork->parent_pid, fork->parent_tid};
  if (std::holds_alternative<ExitRecord>(record.body)) return {"exit"};
  if (const auto* change = std::get_if<SwitchRecord>(&record.body))
    return {"switch", change->to, change->cpu.value_or(0)};
  if (const auto* reading = std::get_if<CpuReading>(&record.body))
    return fields_of(*reading, record.time);
  if (const auto* reading = std::get_if<ProcessReading>(&record.body))
    return {"process", reading->cpu_time.count(), reading->with_descendants,
            reading->kernel_time.value_or(kMaxTime).count()};
  if (const auto* stop = std::get_if<StopRecord>(&record.body))
    return {"stop", stop->length.count(), stop->is_by_ptrace};
  return {};
}

Duration duration_in(const Fields& field) { return Duration(field.get<Duration::rep>()); }

CpuReading reading_in(const Fields& line, Timestamp time) {
  CpuReading reading{duration_in(line[4]), duration_in(line[5]), {}, line[7], line[8]};
  if (line[6] >= 0) reading.kernel_time = duration_in(line[6]);
  if (line.size() > 9) reading.schedule = {line[9], line[10], time - duration_in(line[11])};
  return reading;
}

SampleRecord sample_in(const Fields& line) {
  if (line[3] == "sample") return {.period = line[5], .origin = line[6]};
  WaitFacts facts{parse_wait_cause(line[5].get<std::string>()).value(), line[6], line[7]};
  if (line[9] != 0) facts.ender = {line[8], line[9]};
  return {.wait = std::make_shared<const WaitFacts>(facts)};
}

decltype(Record::body) body_in(const Fields& line, Timestamp time) {
  const std::string kind = line[3];
  if (kind == "name" || kind == "exec") return NameRecord{line[4], kind == "exec"};
  if (kind == "fork") return ForkRecord{line[4], line[5]};
  if (kind == "exit") return ExitRecord{};
  if (kind == "switch") return SwitchRecord{line[4], line[5].get<std::uint32_t>()};
  if (kind == "cpu") return reading_in(line, time);
  if (kind == "process") return ProcessReading{duration_in(line[4]), line[5], duration_in(line[6])};
  if (kind == "stop") return StopRecord{duration_in(line[4]), line[5]};
  return sample_in(line);
}

}  // namespace

EventLogWriter::EventLogWriter(const Ledger::Options& options) {
  const CpuAccount::Rules rules = options.cpu_rules.value_or(CpuAccount::Rules{});
  text_ = Fields{options.with_switches, options.with_wait_stacks, rules.interval.count(),
                 rules.has_ticks,       rules.cpu_count,          options.is_wall}
              .dump() +
          '\n';
}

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
  std::string next;
  std::getline(lines, next);
  const Fields header = Fields::parse(next);
  LedgerRun run({.with_switches = header[0],
                 .with_wait_stacks = header[1],
                 .cpu_rules = {{duration_in(header[2]), header[3], header[4]}},
                 .is_wall = header[5]});
  std::vector<std::string> stacks;
  Timestamp now;
  while (std::getline(lines, next)) {
    const Fields line = Fields::parse(next);
    if (line.is_string()) {
      stacks.push_back(line);
      continue;
    }
    now += duration_in(line[0]);
    if (line[3] != "batch") {
      const bool has_stack = line[3] == "sample" || line[3] == "wait";
      run.add({now, line[1], line[2], body_in(line, now)}, has_stack ? stacks.at(line[4]) : "");
    } else if (lines.peek() != EOF) {
      run.close_batch(now);
    }
  }
  return run.finish(now);
}

void LedgerRun::add(const Record& record, std::string_view stack) {
  if (std::holds_alternative<SampleRecord>(record.body)) {
    ledger_.add_sample(record, {record.time, stack_of(batch_, stack)});
  } else {
    ledger_.add(record);
  }
}

void LedgerRun::close_batch(Timestamp now, bool is_final) {
  ledger_.close_batch(now, is_final);
  copy_into(whole_, std::exchange(batch_, ProfileBuilder()).draft());
}

Profile LedgerRun::finish(Timestamp now) {
  close_batch(now, true);
  return std::move(whole_).finish();
}

std::string totals_of(const Profile& profile) {
  std::string text;
  for (const Thread& thread : profile.threads) {
    std::map<std::string, Duration> totals;
    if (thread.watched) totals["life"] = thread.watched->length();
    for (const Sample sample : thread.samples(profile.default_metric()))
      totals["in " + names_of(profile, sample.stack)] += Duration(sample.weight());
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
