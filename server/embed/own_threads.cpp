#include <pthread.h>

#include <csignal>
#include <string>
#include <thread>

#include "server/embed/sources.h"

namespace stackwire::embed {

void run_on_own_thread(const std::function<void()>& work) {
  std::exception_ptr failure;
  std::thread([&] {
    pthread_setname_np(pthread_self(), std::string(kOwnThreadName).c_str());
    sigset_t blocked;
    sigfillset(&blocked);
    // A fault must still reach the program's crash handler.
    for (const int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) {
      sigdelset(&blocked, fault);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
  }).join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace stackwire::embed
