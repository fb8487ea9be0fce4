#include <set>

#include "check.hpp"
#include "ilk/core/kd_tree.hpp"
#include "ilk/core/random.hpp"

namespace {

TEST(the_tree_answers_as_a_scan_does) {
  ilk::Random random(0);
  for (const ilk::Index count : {1, 32, 33, 700}) {
    for (const ilk::Index d : {1, 2, 7}) {
      // Rounding makes ties.
      const ilk::RowMatrix<double> points =
          ilk::Matrix::NullaryExpr(count, d, [&] { return std::round(4 * random.normal()); });
      const ilk::Vector weights = ilk::Vector::NullaryExpr(count, [&] { return random.uniform(); });
      const ilk::KdTree tree(points, weights);
      for (int query = 0; query < 20; ++query) {
        const ilk::Vector x = ilk::Vector::NullaryExpr(d, [&] { return 4 * random.normal(); });
        const Eigen::ArrayXd squares = (points.rowwise() - x.transpose()).rowwise().squaredNorm();
        CHECK_NEAR(squares[tree.nearest(x.data()).first], squares.minCoeff(), 1e-9);
        const double radius = 30 * static_cast<double>(d) * random.uniform();
        const ilk::Vector inside = (squares <= radius).select(weights, 0);
        ilk::KdTree::Mass mass;
        tree.mass_within(x.data(), radius, mass);
        CHECK_NEAR(mass.weight, inside.sum(), 1e-9);
        CHECK_NEAR((mass.sum - points.transpose() * inside).norm(), 0, 1e-9);
        std::set<ilk::Index> visited;
        tree.for_each_within(x.data(), radius, [&](ilk::Index i) { visited.insert(i); });
        CHECK(std::ssize(visited) == (squares <= radius).count());
      }
    }
  }
}

}  // namespace
