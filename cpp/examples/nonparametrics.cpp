// Finds the peaks of some points, the features that add up to them, and one column's distribution.
#include <exception>
#include <ilk/mixture.hpp>
#include <iostream>

int main() try {
  using namespace ilk::mixture;
  ilk::Random random(0);
  Eigen::MatrixXd points = Eigen::MatrixXd::NullaryExpr(400, 3, [&] { return random.normal(); });
  for (auto point : points.rowwise())
    for (int column = 0; column < 2; ++column) point[column] += random.uniform() < 0.4 ? 10 : 0;

  const MeanShiftModel peaks = mean_shift(ilk::view(points)).model;
  const BuffetModel features = indian_buffet(ilk::view(points)).model;
  std::cout << "peaks\n" << peaks.centres << "\nfeatures\n" << features.components << '\n';

  const BaseMeasure logistic{
      .cdf = [](const ilk::Vector& x) -> ilk::Vector { return 1 / (1 + (-x.array()).exp()); },
      .quantile = [](const ilk::Vector& p) -> ilk::Vector {
        return (p.array() / (1 - p.array())).log();
      },
      .mass = 2};
  const DirichletProcess posterior = DirichletProcess({logistic}).posterior({points.data(), 400});
  const Band band = posterior.credible_band(ilk::Vector::Constant(1, 5), 0.95);
  std::cout << "from " << band.lower << " to " << band.upper << " of column 0 is under 5\n";

  const bool as_planted = peaks.centres.rows() == 4 && features.components.rows() == 2;
  return as_planted && band.lower[0] < 0.6 && band.upper[0] > 0.6 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
