#include "server/capture/ptrace/thread_stops.h"

#include <poll.h>
#include <sys/socket.h>

#include "profile/native/machine/byte_reader.h"

namespace stackwire::native {
namespace {

/// Each stop that is under way takes a descriptor here and a thread of the tracer.
constexpr std::size_t kMaxStopsAtOnce = 256;

}  // namespace

void ThreadStops::request(const tracer::StopRequest& request) {
  if (busy_.size() >= kMaxStopsAtOnce) return;
  if (idle_.empty()) idle_.push_back(tracer_->open_channel());
  Descriptor channel = std::move(idle_.back());
  idle_.pop_back();
  if (send(channel.get(), &request, sizeof request, MSG_NOSIGNAL) != sizeof request) return;
  busy_[request.tid] = {request, std::move(channel)};
  // The tracer may need this thread's CPU, and should act before the request is outdated.
  if (request.is_on_cpu) serve_for(std::chrono::microseconds(200));
}

void ThreadStops::take_replies(int tid) {
  Stop& stop = busy_.at(tid);
  for (;;) {
    const ssize_t size = recv(stop.channel.get(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) return;
    const std::string_view message(buffer_.data(), std::max<ssize_t>(size, 0));
    const auto reply = load<tracer::StopReply>(message, 0);
    if (!reply) break;  // The tracer closes the channel of a thread that has ended.
    listener_(stop.request, *reply, message.substr(sizeof *reply));
    if (!reply->is_still_traced) {
      idle_.push_back(std::move(stop.channel));
      break;
    }
    if (stop.request.hold) send(stop.channel.get(), "", 1, MSG_NOSIGNAL);
    // The tracer needs a CPU to release the thread, and may be waiting for this one.
    pollfd released{stop.channel.get(), POLLIN};
    const timespec pause{0, Duration(std::chrono::microseconds(100)).count()};
    ppoll(&released, 1, &pause, nullptr);
  }
  busy_.erase(tid);
}

void ThreadStops::serve_for(Duration longest) {
  if (busy_.empty() && longest == Duration{}) return;
  std::vector<pollfd> channels;
  std::vector<int> tids;
  for (const auto& [tid, stop] : busy_) {
    channels.push_back({stop.channel.get(), POLLIN});
    tids.push_back(tid);
  }
  const auto seconds = std::chrono::floor<std::chrono::seconds>(longest);
  const timespec timeout{seconds.count(), (longest - seconds).count()};
  ppoll(channels.data(), channels.size(), &timeout, nullptr);
  for (std::size_t i = 0; i < channels.size(); ++i) {
    if (channels[i].revents != 0) take_replies(tids[i]);
  }
}

void ThreadStops::serve_until(Timestamp end) {
  for (Duration left; (left = end - monotonic_now()) > Duration{};) serve_for(left);
}

}  // namespace stackwire::native
