// The library's one parallel loop, and the hooks that stop it and report on it.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "ilk/core/crowding.hpp"
#include "ilk/core/eigen.hpp"
#include "ilk/core/errors.hpp"

#ifdef _OPENMP
#include <omp.h>
#if __has_include(<pthread.h>)
#include <pthread.h>
#endif
#endif

namespace ilk {

/// Thrown when Execution::should_stop returns true.
struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("stopped by the caller") {}
};

/// How a call runs. No setting here changes a result. Hooks run on the calling thread only.
struct Execution {
  int threads = 0;                            ///< 0 takes OpenMP's count
  std::function<bool()> should_stop = {};     ///< polled often, so keep it cheap
  std::function<void(double)> progress = {};  ///< told the fraction done, from 0 to 1
};

/// The thread count that a call uses by default.
inline int default_threads() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 1;
#endif
}

/// Runs the loops of one call. A loop inside a parallel loop runs on its own thread.
class Runner {
 public:
  explicit Runner(Execution execution = {}) : execution_(std::move(execution)) {
    require(execution_.threads >= 0, "threads must not be negative, but is ", execution_.threads);
    threads_ =
        execution_.threads > 0 ? std::min(execution_.threads, kMaxThreads) : default_threads();
    release_threads_before_fork();
  }

  /// A runner for one step of this call, which stops with it but reports no progress of its own.
  [[nodiscard]] Runner without_progress() const {
    return Runner({threads_, [this] { return stop_requested(); }});
  }

  /// Throws Interrupted if the caller has asked to stop.
  void poll() const {
    if (stop_requested()) throw Interrupted();
  }

  [[nodiscard]] int threads() const { return threads_; }

  void report(double fraction) const {
    if (execution_.progress && on_calling_thread()) execution_.progress(fraction);
  }

  /// Calls body(i) for each i below count. `work` is a rough count of arithmetic operations in the
  /// whole loop: small loops cost less than waking a thread. Of several exceptions, the one with
  /// the lowest i is rethrown, so that errors too are the same on any thread count.
  template <class Body>
  void parallel_for(Index count, [[maybe_unused]] Index work, const Body& body) const {
#ifdef _OPENMP
    if (threads_ > 1 && count > 1 && work >= kLeastParallelWork && !omp_in_parallel() &&
        !Crowding::now()) {
      run_on_threads(count, body);
      return;
    }
#endif
    for (Index i = 0; i < count; ++i) {
      poll();
      body(i);
    }
  }

  /// Calls body(first, last) on consecutive ranges of `block` items, each item costing `work`.
  template <class Body>
  void parallel_blocks(Index count, Index block, Index work, const Body& body) const {
    parallel_for(ceil_div(count, block), count * work,
                 [&](Index i) { body(i * block, std::min(count, (i + 1) * block)); });
  }

 private:
  static constexpr Index kLeastParallelWork = 50'000;
  static constexpr int kMaxThreads = 1024;

  [[nodiscard]] bool on_calling_thread() const { return std::this_thread::get_id() == caller_; }

  [[nodiscard]] bool stop_requested() const {
    if (execution_.should_stop && !stopped_ && on_calling_thread() && execution_.should_stop())
      stopped_ = true;
    return stopped_;
  }

#ifdef _OPENMP
  template <class Body>
  void run_on_threads(Index count, const Body& body) const {
    using Clock = Crowding::Clock;
    std::exception_ptr error;
    std::atomic<Index> failed_at = count;
    // Each thread starts on its own stretch of the items and then helps with the others', so that
    // from one loop to the next the same data stay in the same core's cache.
    struct alignas(64) Stretch {
      std::atomic<Index> taken = 0;
    };
    const int team = static_cast<int>(std::min<Index>(threads_, count));
    std::vector<Stretch> stretches(team);
    alignas(64) std::atomic<Index> finished = 0;
    std::mutex guard;
    const auto guarded = [&](Index i, const auto& step) {
      try {
        step();
      } catch (...) {
        const std::scoped_lock lock(guard);
        if (i >= failed_at) return;
        failed_at = i;
        error = std::current_exception();
      }
    };
    const Clock::time_point opened = Clock::now();
    Clock::duration inside{};
#pragma omp parallel num_threads(threads_)
    {
      const Clock::time_point entered = Clock::now();
      Index done = 0;
      for (int turn = 0; turn < team; ++turn) {
        const int owner = (omp_get_thread_num() + turn) % team;
        for (Index i = 0;
             (i = count * owner / team + stretches[owner].taken++) < count * (owner + 1) / team;
             ++done)
          if (i < failed_at)
            guarded(i, [&] {
              poll();
              body(i);
            });
      }
      finished += done;
      // Only the calling thread can hear a request to stop, so it listens while the others work.
      if (omp_get_thread_num() == 0) {
        const Clock::time_point drowsy = Clock::now() + std::chrono::milliseconds(5);
        while (finished < count) {
          if (Clock::now() < drowsy) continue;
          std::this_thread::sleep_for(std::chrono::microseconds(200));
          guarded(count - 1, [&] { static_cast<void>(stop_requested()); });
        }
        inside = Clock::now() - entered;
      }
    }
    Crowding::note(Clock::now() - opened - inside);
    if (error) std::rethrow_exception(error);
    poll();
  }
#endif

  // A forked child inherits libgomp's record of a thread pool but not its threads, and would wait
  // for them for ever. LLVM's runtime has a fork handler of its own.
  static void release_threads_before_fork() {
#if defined(_OPENMP) && defined(_LIBGOMP_OMP_LOCK_DEFINED) && __has_include(<pthread.h>)
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { omp_pause_resource_all(omp_pause_hard); }, nullptr, nullptr);
#endif
  }

  Execution execution_;
  int threads_;
  std::thread::id caller_ = std::this_thread::get_id();
  mutable std::atomic<bool> stopped_ = false;
};

}  // namespace ilk
