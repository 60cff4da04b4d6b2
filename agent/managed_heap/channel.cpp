#include "agent/managed_heap/channel.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <ctime>
#include <utility>

#include "agent/managed_heap/connect.h"

namespace stackwire::managed_heap {
namespace {

constexpr std::size_t kMaxQueuedBytes = std::size_t{16} << 20;
constexpr std::size_t kMaxNameBytes = 4096;

}  // namespace

std::int64_t monotonic_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

Channel::Channel() : wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

Channel::~Channel() {
  disconnect();
  if (wake_ >= 0) close(wake_);
}

bool Channel::connect(std::string_view address) {
  const int opened = wake_ >= 0 ? connect_to_stackwire(address) : -1;
  if (opened < 0) return false;
  const std::lock_guard lock(mutex_);
  socket_ = opened;
  frames_ = dropped_ = 0;
  return true;
}

void Channel::disconnect() {
  const std::lock_guard lock(mutex_);
  if (is_connected()) close(socket_.exchange(-1));
  std::string().swap(queue_);
}

void Channel::add(Message message, std::string_view payload) {
  const std::lock_guard lock(mutex_);
  if (!is_connected()) return;
  const auto append = [this](const Message& header) {
    queue_.append(reinterpret_cast<const char*>(&header), sizeof header);
  };
  if (dropped_ > 0) append({.kind = MessageKind::loss, .count = std::exchange(dropped_, 0)});
  message.payload_bytes = payload.size();
  append(message);
  queue_.append(payload);
}

std::uint32_t Channel::add_frame(Message position, std::string_view holder, std::string_view name,
                                 std::string_view file) {
  // The caller's own lock keeps the ids in the order of the messages.
  if (frames_ >= kMaxFrameIds) return kUnknownCallers;
  std::string texts;
  for (const std::string_view text : {holder, name, file})
    texts.append(text.substr(0, std::min(text.find('\0'), kMaxNameBytes))).push_back('\0');
  position.kind = MessageKind::frame;
  add(position, texts);
  return ++frames_;
}

bool Channel::add_allocation(Message message, std::span<const std::uint32_t> frames,
                             std::string_view type) {
  if (const std::lock_guard lock(mutex_); queue_.size() > kMaxQueuedBytes) {
    dropped_ += message.count;
    return false;
  }
  message.kind = MessageKind::allocation;
  message.depth = frames.size();
  std::string payload(reinterpret_cast<const char*>(frames.data()), frames.size_bytes());
  add(message, payload.append(type.substr(0, kMaxNameBytes)));
  return true;
}

bool Channel::send_queue() {
  const std::lock_guard lock(mutex_);
  if (queue_.empty()) return true;
  const ssize_t sent = send(socket_, queue_.data(), queue_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent > 0) queue_.erase(0, sent);
  if (sent < 0 && errno != EAGAIN && errno != EINTR) queue_.clear();
  return queue_.empty();
}

void Channel::flush() {
  if (!send_queue()) wake();
}

void Channel::drain() {
  constexpr int kPatienceMs = 500;
  pollfd room{socket_, POLLOUT};
  while (!send_queue() && TEMP_FAILURE_RETRY(poll(&room, 1, kPatienceMs)) > 0) {
  }
}

std::optional<Request> Channel::wait() {
  for (;;) {
    std::array<pollfd, 2> watched = {{{wake_, POLLIN}, {socket_, POLLIN}}};
    if (!send_queue()) watched[1].events |= POLLOUT;
    poll(watched.data(), watched.size(), -1);
    if (eventfd_t count = 0; watched[0].revents != 0) {
      eventfd_read(wake_, &count);
      return std::nullopt;
    }
    if ((watched[1].revents & ~POLLOUT) == 0) continue;
    if (Request request{}; recv(socket_, &request, 1, MSG_DONTWAIT) == 1) return request;
    disconnect();
    return std::nullopt;
  }
}

void Channel::wake() const { eventfd_write(wake_, 1); }

}  // namespace stackwire::managed_heap
