#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "profile/model/waits.h"

// What the file descriptors of another process stand for, as proc(5) tells it.
namespace stackwire::native {

struct OpenFile {
  /// Of a wait for it.
  WaitCause cause = WaitCause::other;
  /// A path, a pipe, or a socket's peer.
  std::string name;
  bool is_writable = false;
  /// Whether it is a connection that was accepted, and not one that the process made.
  bool is_inbound = false;
};

class Descriptors {
 public:
  OpenFile describe(int pid, int descriptor);

 private:
  void read_sockets(int pid);

  /// By inode. The kernel takes milliseconds to list them, so they are read only for a new one.
  std::unordered_map<std::uint64_t, OpenFile> sockets_;
};

std::vector<int> watched_by_epoll(int pid, int descriptor);

/// Whether the process has the pipe open in the other direction.
bool holds_other_end(int pid, const OpenFile& pipe);

}  // namespace stackwire::native
