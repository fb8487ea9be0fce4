#include <cmath>
#include <vector>

#include "check.hpp"
#include "mixture/reference.hpp"

namespace reference {
namespace {

TEST(log1p_tile_has_single_precision) {
  for (int step = -300; step < 300; ++step) {
    const auto x = static_cast<float>(std::pow(1.31, step));
    CHECK_NEAR(log1p_tile(Tile::Constant(x))[0] / std::log1p(static_cast<double>(x)), 1, 5e-7);
  }
}

TEST(cholesky_matches_lu) {
  for_each_case([](Index d, bool diagonal, Random& random) {
    const Matrix stored = random_prior(d, diagonal, random).scale;
    const Matrix full = diagonal ? Matrix(stored.col(0).asDiagonal()) : stored;
    const Matrix inverse = full.inverse();
    const Vector x = normals(d, 1, random);
    const Cholesky factor(stored);
    CHECK_NEAR(factor.log_determinant(), std::log(full.determinant()), 1e-9);
    CHECK(factor.solve(x).isApprox(inverse * x, 1e-9));
    CHECK(factor.colour(factor.whiten(x)).isApprox(x, 1e-9));
    CHECK(factor.inverse().isApprox(diagonal ? Matrix(inverse.diagonal()) : inverse, 1e-9));
  });
}

TEST(the_marginal_likelihood_is_a_product_of_predictives) {
  for_each_case([](Index d, bool diagonal, Random& random) {
    const NormalInverseWishart prior = random_prior(d, diagonal, random);
    const Matrix table = random_rows(6, d, random);
    double expected = log_predictive(prior, table.row(0));
    for (Index i = 1; i < 6; ++i)
      expected += log_predictive(after(prior, table.topRows(i)), table.row(i));
    CHECK_NEAR(MarginalLikelihood(prior)(moments_of(table, diagonal)), expected, 1e-8);
  });
}

TEST(the_tied_likelihood_is_the_limit_of_a_strong_prior) {
  Random random(3);
  const NormalInverseWishart shape = random_prior(4, false, random);
  const Moments data = moments_of(random_rows(20, 4, random), false);
  const auto at = [&](double dof) {
    return MarginalLikelihood({shape.mean, 0.5, dof, dof * shape.scale})(data);
  };
  CHECK_NEAR(at(kTiedDof), at(1e8), 1e-3);
}

TEST(tiles_of_rows_score_as_the_reference_does) {
  for_each_case([](Index d, bool diagonal, Random& random) {
    std::vector<Component> components;
    components.reserve(10);
    for (int k = 0; k < 10; ++k) components.push_back({1.0 + k, random_prior(d, diagonal, random)});
    Matrix table = random_rows(kTile + 3, d, random);
    for (Index i = 0; i < table.rows(); i += 3)
      for (Index gaps = 0; gaps <= i % 5; ++gaps) table(i, random.below(d)) = std::nan("");
    const Rows rows = rows_of(table);
    const Scorer scorer(components, Runner());
    Scorer::Scores scores;
    for (Index i = 0; i < table.rows(); ++i) {
      if (i % kTile == 0) scorer.score(rows, i, scores);
      for (const int k : {0, 9}) {
        const double expected =
            std::log(1.0 + k) + log_predictive(components[k].posterior, table.row(i));
        CHECK_NEAR(scores.log_joint[k][i % kTile], expected, 1e-5 * (1 + std::abs(expected)));
      }
    }
  });
}

TEST(rank_one_updates_and_leaving_out_match_a_fresh_posterior) {
  for_each_case([](Index d, bool diagonal, Random& random) {
    const NormalInverseWishart prior = random_prior(d, diagonal, random);
    const RowMatrix<double> table = random_rows(8, d, random);
    ComponentLanes lanes(d, diagonal);
    for (int k = 0; k < 11; ++k) lanes.set(k, k < 10 ? random_prior(d, diagonal, random) : prior);
    for (Index i = 0; i < 8; ++i) CHECK(lanes.update(10, table.row(i).data(), 1));
    CHECK(lanes.update(10, table.row(7).data(), -1));
    lanes.remove(2);
    ComponentLanes::Scores scores;
    lanes.score(table.row(6).data(), scores);
    CHECK_NEAR(scores.log_density[2], log_predictive(after(prior, table.topRows(7)), table.row(6)),
               1e-8);
    CHECK_NEAR(lanes.left_out(2, table.row(6).data(), scores),
               log_predictive(after(prior, table.topRows(6)), table.row(6)), 1e-7);
  });
}

TEST(the_searchs_conditional_is_the_exact_samplers) {
  for_each_case([](Index d, bool diagonal, Random& random) {
    const NormalInverseWishart prior = random_prior(d, diagonal, random);
    const Matrix table = random_rows(8, d, random);
    const Rows rows = rows_of(table);
    const std::vector<Component> components = {{8, after(prior, table)}};
    const Scorer scorer(components, Runner());
    Scorer::Scores scores;
    scorer.score(rows, 0, scores);
    TileShares shares;
    shares.set(scores.log_joint);
    LeaveOneOut(components).apply(shares, rows, 0, scorer, scores);
    const double expected =
        std::log(7) + log_predictive(after(prior, table.topRows(7)), table.row(7));
    CHECK_NEAR(scores.log_joint[0][7], expected, 1e-3 * std::abs(expected));
  });
}

TEST(shares_are_the_softmax_of_the_best_components) {
  std::vector<Tile> log_joint;
  for (const float score : {-30.F, -2.F, -1.F, -50.F, -3.5F})
    log_joint.emplace_back(Tile::Constant(score));
  TileShares shares;
  const Tile entropy = shares.set(log_joint);
  Eigen::Array3d expected = Eigen::Array3d(-1, -2, -3.5).exp();
  expected /= expected.sum();
  CHECK(shares.slots == 3 && shares.component[0][1] == 2 && shares.component[1][1] == 1 &&
        shares.component[2][1] == 4);
  for (int slot = 0; slot < 3; ++slot) CHECK_NEAR(shares.share[slot][1], expected[slot], 1e-5);
  CHECK_NEAR(entropy[1], -(expected * expected.log()).sum(), 1e-5);
}

TEST(weighted_moments_are_those_of_repeated_rows) {
  for_each_case([](Index d, bool diagonal, Random& random) {
    const Matrix table = random_rows(400, d, random);
    std::vector<Member> members;
    std::vector<Index> repeated;
    for (int i = 0; i < 400; ++i) {
      const Index copies = random.below(4);
      members.push_back({i, static_cast<float>(copies)});
      repeated.insert(repeated.end(), copies, i);
    }
    const Moments found =
        accumulate(rows_of(table), members, random_prior(d, diagonal, random)).moments;
    const Moments expected = moments_of(table(repeated, Eigen::all), diagonal);
    CHECK(found.count == expected.count && found.mean.isApprox(expected.mean, 1e-10));
    CHECK(found.scatter.isApprox(expected.scatter, 1e-12));
  });
}

TEST(the_valley_between_unit_gaussians_three_apart) {
  const Gaussian left{100, Eigen::Vector2d(0, 0), Matrix::Identity(2, 2)};
  Gaussian right{100, Eigen::Vector2d(1.8, 2.4), Matrix::Identity(2, 2)};
  const auto ratio = [&] { return valley_between(std::array{&left}, std::array{&right}).ratio; };
  CHECK_NEAR(ratio(), 2 * std::exp(-1.125) / (1 + std::exp(-4.5)), 1e-3);
  right.mean /= 1.5;
  CHECK_NEAR(ratio(), 1, 1e-9);
}

}  // namespace
}  // namespace reference
