// exec_privileged TIMES: runs the file exec_privileged-copy beside it that often, and prints how
// many of the runs had that file's owner as their effective user. Each exec has many arguments,
// which the kernel copies before it decides on the privileges, so a sampler often stops the process
// just then.
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

constexpr int kArguments = 10'000;

int main(int argc, char** argv) {
  const std::string program = std::string(argv[0]) + "-copy";
  struct stat file{};
  if (argc > 2) return argc == kArguments && stat(argv[0], &file) == 0 && geteuid() == file.st_uid;

  std::vector<const char*> arguments(kArguments, program.c_str());
  arguments.push_back(nullptr);
  int privileged = 0;
  for (int left = std::atoi(argv[1]); left > 0; --left) {
    if (fork() == 0) {
      using std::chrono::steady_clock;
      for (const auto end = steady_clock::now() + std::chrono::milliseconds(6);
           steady_clock::now() < end;) {
      }
      execv(program.c_str(), const_cast<char* const*>(arguments.data()));
      _exit(0);
    }
    int status = 0;
    wait(&status);
    privileged += WEXITSTATUS(status);
  }
  std::printf("privileged %d\n", privileged);
}
