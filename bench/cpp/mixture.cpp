// bench_mixture ROWS COLUMNS [METHOD BANDWIDTH]: reads a table of doubles, row by row, from
// standard input, and prints the median seconds of five fits on one thread.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <exception>
#include <ilk/mixture.hpp>
#include <iostream>
#include <string>

int main(int count, char** arguments) try {
  ilk::require(count == 3 || count == 5, "usage: bench_mixture ROWS COLUMNS [METHOD BANDWIDTH]");
  const std::string method = count == 5 ? arguments[3] : "";
  const ilk::Runner runner({1});
  ilk::RowMatrix<double> table(std::stol(arguments[1]), std::stol(arguments[2]));
  const auto cells = static_cast<std::size_t>(table.size());
  ilk::require(std::fread(table.data(), sizeof(double), cells, stdin) == cells, "too little input");
  std::array<double, 5> seconds{};
  for (std::size_t seed = 0; seed < seconds.size(); ++seed) {
    const auto start = std::chrono::steady_clock::now();
    if (method == "mean_shift")
      ilk::mixture::mean_shift(ilk::view(table), {std::stod(arguments[4])}, {}, runner);
    else if (method == "indian_buffet")
      ilk::mixture::indian_buffet(ilk::view(table), {.seed = seed}, runner);
    else
      ilk::mixture::fit(ilk::view(table), {.seed = seed}, {}, runner);
    seconds[seed] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  std::cout << seconds[2] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
