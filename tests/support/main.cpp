#include <gmock/gmock.h>

#include "server/sources/helper_processes.h"

int main(int argc, char** argv) {
  if (const auto status = stackwire::run_if_helper_process(argc, argv)) return *status;
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
