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
  if (!tracer_) tracer_ = TracerProcess::for_process(pid_);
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
    poll_for({&released, 1}, std::chrono::microseconds(100));
  }
  busy_.erase(tid);
}

void ThreadStops::add_descriptors(std::vector<pollfd>& watched) const {
  for (const auto& [tid, stop] : busy_) watched.push_back({stop.channel.get(), POLLIN});
}

void ThreadStops::serve_for(Duration longest) {
  if (busy_.empty()) return;
  std::vector<pollfd> channels;
  add_descriptors(channels);
  poll_for(channels, longest);
  auto next = busy_.begin();
  for (const pollfd& channel : channels) {
    const int tid = (next++)->first;
    if (channel.revents != 0) take_replies(tid);
  }
}

}  // namespace stackwire::native
