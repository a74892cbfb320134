// What the stand-in HIP runtime lets a test see. It runs no code.
#pragma once

#include <array>
#include <mutex>
#include <set>
#include <string>
#include <vector>

struct StandInLaunch {
  std::string symbol;
  int device;
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  void* stream;
  std::string arguments;  // laid out as the code object's note says
  std::array<unsigned, 3> cluster{1, 1, 1};
  bool cooperative = false;
  std::size_t dependencies = 0;  // in its graph
};

struct StandInRecord {
  std::recursive_mutex mutex;
  std::vector<StandInLaunch> launches;
  std::vector<int> loads;                      // the device of each
  std::vector<std::pair<void*, void*>> waits;  // a stream, and the event that it waits for
  std::set<std::pair<int, int>> peers;         // a device, and one whose memory it reaches
  int live_modules = 0;
  int live_handles = 0;       // streams, events, graphs, allocations and registrations
  int unloads_in_flight = 0;  // of modules with launches that nobody waited for
  int bad_handles = 0;        // calls with a handle that is gone, which a real runtime need not survive
  int next_launch_error = 0;
  bool busy = false;  // work that is queued now ends only when it is waited for
};

extern "C" StandInRecord& stand_in_record();
