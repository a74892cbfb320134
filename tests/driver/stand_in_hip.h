// What the stand-in HIP runtime lets a test see. It runs no code.
#pragma once

#include <array>
#include <mutex>
#include <string>
#include <vector>

struct StandInLaunch {
  std::string symbol;
  int device;
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  void* stream;
  std::string arguments;  // laid out as the code object's note says
};

struct StandInRecord {
  std::mutex mutex;
  std::vector<StandInLaunch> launches;
  std::vector<int> loads;  // the device of each
  int live_modules = 0;
  int live_streams = 0;
  int live_allocations = 0;
  int unloads_in_flight = 0;  // of modules with launches that nobody waited for
  int next_launch_error = 0;
};

extern "C" StandInRecord& stand_in_record();
