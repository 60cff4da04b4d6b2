#include "server/http/api/recorder.h"

#include <fmt/core.h>

#include "server/http/exchange/exchange.h"

namespace stackwire::http::api {
namespace {

constexpr std::size_t kMaxTimedRecordings = 16;

}  // namespace

Recorder::~Recorder() {
  if (archive_.options().save_dir.empty()) return;
  for (auto& [id, running] : running_) {
    try {
      keep(running, "abandoned");
    } catch (const std::exception& error) {
      service_.log(LogLevel::error, fmt::format("a recording was lost: {}", error.what()));
    }
  }
}

std::unique_ptr<Recording> Recorder::begin(const Target& target, Duration interval) const {
  try {
    return std::make_unique<Recording>(service_, target, interval);
  } catch (const Error& error) {
    throw Failure(503, error.what());
  }
}

RecordingSummary Recorder::keep(Running& running, std::string origin) {
  auto profile = std::move(*running.recording).finish();
  return archive_.add(std::move(profile), running.info().title, std::move(origin));
}

void Recorder::start(const Target& target, Duration interval) {
  if (const std::scoped_lock lock(mutex_); !running_.try_emplace(target.id).second) {
    throw Failure(409, "This target is being recorded already. Stop that recording first.");
  }
  try {
    std::unique_ptr<Recording> recording = begin(target, interval);
    const std::scoped_lock lock(mutex_);
    running_[target.id] = {target.info, interval, monotonic_now(), std::move(recording)};
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    running_.erase(target.id);
    throw;
  }
}

RecordingSummary Recorder::stop(const Target& target) {
  std::unique_lock lock(mutex_);
  const auto found = running_.find(target.id);
  if (found == running_.end() || !found->second.recording) {
    throw Failure(409, "This target is not being recorded. Start a recording first.");
  }
  const auto stopped = running_.extract(found);
  lock.unlock();
  return keep(stopped.mapped(), "http");
}

std::shared_ptr<Recording> Recorder::lend(const Target& target, Duration interval) {
  // Its place is taken first, since the sources may be slow to start.
  const auto place = std::make_shared<std::unique_ptr<Recording>>();
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(lent_, [](const auto& lent) { return lent.expired(); });
    if (lent_.size() >= kMaxTimedRecordings) {
      throw Failure(429, fmt::format("{} timed recordings are running, which is the limit.",
                                     kMaxTimedRecordings));
    }
    lent_.emplace_back(place);
  }
  *place = begin(target, interval);
  return {place, place->get()};
}

std::optional<Recorder::Progress> Recorder::progress(const Target& target) const {
  const std::scoped_lock lock(mutex_);
  const auto found = running_.find(target.id);
  if (found == running_.end() || !found->second.recording) return std::nullopt;
  const Running& running = found->second;
  return Progress{monotonic_now() - running.since, running.interval, running.recording->rows()};
}

}  // namespace stackwire::http::api
