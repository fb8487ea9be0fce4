#include <cmath>

#include "check.hpp"
#include "ilk/core/random.hpp"
#include "ilk/core/special.hpp"

namespace {

TEST(log_gamma_matches_the_standard_library) {
  for (int step = -40; step < 60; ++step) {
    const double x = std::pow(1.37, step);
    CHECK_NEAR(ilk::log_gamma(x), std::lgamma(x), 1e-13 * (1 + std::abs(std::lgamma(x))));
  }
}

TEST(log_gamma_ratio_keeps_its_digits) {
  for (const double x : {0.3, 9e3, 2e4, 5e11})
    CHECK_NEAR(ilk::log_gamma_ratio(x, 3), std::log(x * (x + 1) * (x + 2)), 1e-10);
}

template <class Draw>
void check_moments(const Draw& draw, double mean, double variance) {
  Eigen::ArrayXd values(200'000);
  for (double& value : values) value = draw();
  CHECK_NEAR(values.mean(), mean, 4 * std::sqrt(variance / 200'000));
  CHECK_NEAR((values - mean).square().mean(), variance, 0.04 * variance);
}

TEST(distributions_have_their_moments) {
  ilk::Random random(1);
  ilk::Index item = 0;
  check_moments([&] { return random.keyed(item++).uniform(); }, 0.5, 1.0 / 12);
  check_moments([&] { return random.normal(); }, 0, 1);
  check_moments([&] { return random.gamma(0.4); }, 0.4, 0.4);
  check_moments([&] { return random.gamma(7); }, 7, 7);
  check_moments([&] { return random.beta(2, 3); }, 0.4, 0.04);
  const Eigen::Array4d weights(0, 3, 0, 1);
  check_moments([&] { return static_cast<double>(random.choose(weights)); }, 1.5, 0.75);
}

}  // namespace
