// Programs that are hard to sample, one for each name: shapes NAME SECONDS
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

using std::chrono::steady_clock;
steady_clock::time_point deadline;

bool time_is_left() { return steady_clock::now() < deadline; }

/// Work after a call also keeps it from becoming a jump.
[[gnu::always_inline]] inline void spin(int turns) {
  for (int i = 0; i < turns; ++i) asm volatile("");
}

// NOLINTBEGIN(misc-no-recursion): the depth is the point.
[[gnu::noipa]] void descend(int depth, int work_on_the_way) {
  std::array<volatile char, 1000> room;
  room[0] = 0;
  spin(depth == 0 ? 2'000'000 : work_on_the_way);
  if (depth > 0) descend(depth - 1, work_on_the_way);
  room[1] = room[0];
}
// NOLINTEND(misc-no-recursion)

void deep() {
  while (time_is_left()) descend(200, 0);
}

void deep_at_times() {
  while (time_is_left()) descend(30, 200'000);
}

void clock_reader() {
  while (time_is_left()) spin(1);
}

[[gnu::noipa]] void on_alarm(int /*signal*/) {
  spin(3'000'000);
  // On an emulated CPU the handler outlasts the timer's interval, and would never let `handler`
  // end.
  if (!time_is_left()) std::signal(SIGALRM, SIG_IGN);
}

[[gnu::noipa]] void interrupted_work() { spin(1'000'000); }

void handler() {
  std::signal(SIGALRM, on_alarm);
  const itimerval often{{0, 20'000}, {0, 20'000}};
  setitimer(ITIMER_REAL, &often, nullptr);
  while (time_is_left()) interrupted_work();
}

ucontext_t scheduler;
std::array<ucontext_t, 2> fibers;

template <int N>
[[gnu::noipa]] void fiber_work() {
  spin(10'000);
  swapcontext(&fibers[N], &scheduler);
  spin(10'000);
}

template <int N>
[[gnu::noipa]] void fiber_main() {
  while (time_is_left()) fiber_work<N>();
}

[[gnu::noipa]] void run_fibers() {
  // The stacks are neighbours, so a walk that runs off one comes to the other.
  static std::array<std::array<char, 8192>, 2> stacks;
  for (std::size_t i = 0; i < fibers.size(); ++i) {
    getcontext(&fibers[i]);
    fibers[i].uc_stack = {.ss_sp = stacks[i].data(), .ss_size = stacks[i].size()};
    fibers[i].uc_link = &scheduler;
    makecontext(&fibers[i], i == 0 ? fiber_main<0> : fiber_main<1>, 0);
  }
  long switches = 0;
  for (; time_is_left(); ++switches) swapcontext(&scheduler, &fibers[switches % 2]);
  std::printf("%ld switches\n", 2 * switches);
}

/// Works a little and waits long, in a call that a signal or a careless tracer would break.
[[gnu::noipa]] void wait_for_events() {
  const int poller = epoll_create1(0);
  for (epoll_event event{}; time_is_left(); spin(1'000'000)) {
    if (epoll_wait(poller, &event, 1, 20) != 0) std::abort();
  }
}

/// Longer than a sampling interval, on a fast machine too.
[[gnu::noipa]] void brief_work() { spin(10'000'000); }

void thread_storm() {
  while (time_is_left()) {
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) thread = std::jthread(brief_work);
  }
}

void fork_storm() {
  while (time_is_left()) {
    if (fork() == 0) {
      brief_work();
      _exit(7);
    }
    int status = 0;
    if (wait(&status) < 0 || WEXITSTATUS(status) != 7) std::abort();
  }
}

void thousand_threads() {
  std::vector<std::jthread> threads(1000);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] { std::this_thread::sleep_until(deadline); });
  }
  std::puts("started");
  std::fflush(stdout);
  while (time_is_left()) brief_work();
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> shapes = {{"deep", deep},
                                                    {"deep-at-times", deep_at_times},
                                                    {"clock", clock_reader},
                                                    {"handler", handler},
                                                    {"fibers", run_fibers},
                                                    {"waits", wait_for_events},
                                                    {"threads", thread_storm},
                                                    {"forks", fork_storm},
                                                    {"thousand", thousand_threads}};
  if (argc != 3) return 2;
  deadline = steady_clock::now() + std::chrono::milliseconds(int(1000 * std::atof(argv[2])));
  shapes.at(argv[1])();
  std::puts("unharmed");
}
