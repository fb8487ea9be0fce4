// The accelerated sampler against the posterior of three rows, summed over every Z.
#include <cmath>

#include "check.hpp"
#include "mixture/reference.hpp"

namespace reference {
namespace {

// Each column of X is N(0, loading Z Z' + noise I).
double plain_log_likelihood(const Matrix& rows, const Matrix& overlaps,
                            const buffet::Hyperparameters& hyper) {
  const Matrix covariance =
      hyper.loading * overlaps + hyper.noise * Matrix::Identity(rows.rows(), rows.rows());
  return -(static_cast<double>(rows.size()) * kLogTwoPi +
           static_cast<double>(rows.cols()) * std::log(covariance.determinant()) +
           (rows.transpose() * covariance.inverse() * rows).trace()) /
         2;
}

// Features are of seven kinds, by which rows have them. The prior makes each kind's count Poisson.
Vector mean_counts_by_kind(const Matrix& rows, const buffet::Hyperparameters& hyper) {
  constexpr int kCounts = 5;
  Vector sum = Vector::Zero(7);
  double total = 0;
  for (int code = 0; code < std::lround(std::pow(kCounts, 7)); ++code) {
    Vector counts(7);
    Matrix overlaps = Matrix::Zero(3, 3);
    double prior = 1;
    for (int kind = 1, rest = code; kind <= 7; ++kind, rest /= kCounts) {
      const Eigen::Vector3d z =
          Eigen::Vector3i(kind & 1, (kind >> 1) & 1, kind >> 2).cast<double>();
      const double count = counts[kind - 1] = rest % kCounts;
      overlaps += count * z * z.transpose();
      prior *=
          std::pow(hyper.concentration / (z.sum() == 2 ? 6 : 3), count) / std::tgamma(count + 1);
    }
    if (counts.sum() > 9) continue;
    const double weight = prior * std::exp(plain_log_likelihood(rows, overlaps, hyper));
    sum += weight * counts;
    total += weight;
  }
  return sum / total;
}

TEST(the_buffet_sampler_draws_from_the_enumerated_posterior) {
  RowMatrix<double> rows(3, 2);
  rows << 1.5, -0.3, 1.2, 0.9, -0.1, 1.1;
  const buffet::Hyperparameters hyper{.noise = 0.2, .loading = 0.9, .concentration = 0.8};
  buffet::Chain chain({rows.data(), 3, 2}, {}, hyper, 30);
  Random random(0);
  constexpr int kSweeps = 40'000;
  Vector counts = Vector::Zero(7);
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    chain.sweep(random, Runner());
    for (const buffet::Column& z : chain.columns())
      counts[z[0] + 2 * z[1] + 4 * z[2] - 1] += 1.0 / kSweeps;
  }
  const Vector expected = mean_counts_by_kind(rows, hyper);
  for (Index kind = 0; kind < 7; ++kind) CHECK_NEAR(counts[kind], expected[kind], 0.02);
}

TEST(the_buffet_samplers_running_sums_give_the_plain_likelihood) {
  Random random(1);
  const RowMatrix<double> rows = normals(40, 5, random);
  const buffet::Hyperparameters hyper{.noise = 0.3, .loading = 0.5, .concentration = 2};
  buffet::Chain chain({rows.data(), 40, 5}, {}, hyper, 12);
  for (int sweep = 0; sweep < 10; ++sweep) chain.sweep(random, Runner());
  Matrix overlaps = Matrix::Zero(40, 40);
  for (const buffet::Column& z : chain.columns())
    overlaps += z.cast<double>() * z.cast<double>().transpose();
  CHECK(chain.size() > 3 && chain.size() <= 12);
  CHECK_NEAR(chain.log_likelihood(), plain_log_likelihood(rows, overlaps, hyper), 1e-7);
}

}  // namespace
}  // namespace reference
