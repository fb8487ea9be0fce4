// Clusters three groups of points, and asks about a point that belongs to none.
#include <exception>
#include <ilk/mixture.hpp>
#include <iostream>

int main() try {
  ilk::Random random(0);
  Eigen::MatrixXd points = Eigen::MatrixXd::NullaryExpr(3000, 2, [&] { return random.normal(); });
  points.col(0).head(1500).array() += 8;
  points.col(1).tail(500).array() += 8;

  const ilk::mixture::Result result = ilk::mixture::fit(ilk::view(points));
  std::cout << result.model.n_clusters() << " clusters\n";
  for (const ilk::mixture::Gaussian& gaussian : result.model.gaussians())
    std::cout << "weight " << gaussian.weight << ", mean " << gaussian.mean.transpose() << '\n';

  const Eigen::RowVector2d stranger(30, 30);
  std::cout << "novelty " << ilk::mixture::density(result.model, ilk::view(stranger)).novelty
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
