#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "check.hpp"
#include "ilk/core/parallel.hpp"

namespace {

using ilk::Index;
constexpr Index kMuchWork = 1'000'000'000;

TEST(blocks_cover_each_item_once) {
  for (const int threads : {1, 3}) {
    std::vector<int> visits(1001);
    ilk::Runner({threads}).parallel_blocks(1001, 64, 1000, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) ++visits[i];
    });
    CHECK(visits == std::vector<int>(1001, 1));
  }
}

TEST(the_lowest_items_exception_comes_out) {
  for (const int threads : {1, 3}) {
    const auto run = [&] {
      ilk::Runner({threads}).parallel_for(500, kMuchWork,
                                          [](Index i) { ilk::require(i < 123, "item ", i); });
    };
    CHECK(check::message_of<std::invalid_argument>(run) == "item 123");
  }
}

TEST(a_stop_reaches_a_worker_after_the_caller_has_run_out_of_items) {
  const auto caller = std::this_thread::get_id();
  std::atomic<int> started = 0;
  const ilk::Runner runner({2, [&] { return started == 2; }});
  const auto run = [&] {
    runner.parallel_for(2, kMuchWork, [&](Index) {
      ++started;
      while (std::this_thread::get_id() != caller) runner.poll();
    });
    runner.poll();
  };
  CHECK(!check::message_of<ilk::Interrupted>(run).empty());
}

}  // namespace
