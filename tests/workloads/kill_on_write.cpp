// Kills a process at the next write to a file in a folder: kill_on_write PID FOLDER
// The kernel sends the signal from inside that write, so the load of the machine cannot delay it.
#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string>

int main(int /*argc*/, char** argv) {
  const int events = inotify_init();
  if (inotify_add_watch(events, argv[2], IN_MODIFY) < 0 || fcntl(events, F_SETFL, O_ASYNC) != 0 ||
      fcntl(events, F_SETOWN, std::stoi(argv[1])) != 0 || fcntl(events, F_SETSIG, SIGKILL) != 0) {
    std::perror("kill_on_write");
    return 1;
  }
  std::puts("watching");
  std::fflush(stdout);
  pause();
}
