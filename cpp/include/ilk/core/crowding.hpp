// Notices when other programs hold the cores. A parallel loop ends only once every thread has been
// scheduled, so on a crowded machine each short loop would cost a whole time slice.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace ilk {

class Crowding {
 public:
  using Clock = std::chrono::steady_clock;

  /// Whether loops should stay on one thread for now.
  static bool now() { return Clock::now() < until_.load(); }

  /// Takes how long a loop spent starting and joining its threads. One long wait is no sign, as a
  /// thread may be starting. After several, loops pause their threads for twenty times as long.
  static void note(Clock::duration wait) {
    constexpr int kStall = 8;  // as many prompt loops make up for one long wait
    if (wait < std::chrono::microseconds(700)) {
      if (stalls_ > 0) --stalls_;
    } else if (stalls_ < 3 * kStall) {
      stalls_ += kStall;
    } else {
      until_ = Clock::now() + 20 * std::min<Clock::duration>(wait, std::chrono::milliseconds(20));
    }
  }

 private:
  inline static std::atomic<int> stalls_ = 0;
  inline static std::atomic<Clock::time_point> until_ = Clock::time_point::min();
};

}  // namespace ilk
