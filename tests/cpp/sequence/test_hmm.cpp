// The recursions against a sum over every path.
#include <cmath>

#include "check.hpp"
#include "ilk/sequence.hpp"

namespace {

using namespace ilk;
using namespace ilk::sequence;

RowMatrix<double> random_distributions(Index rows, Index columns, double zeros, Random& random) {
  RowMatrix<double> weights = Matrix::NullaryExpr(
      rows, columns, [&] { return random.uniform() < zeros ? 0 : random.uniform(); });
  weights.col(0).array() += 0.01;
  return weights.array().colwise() / weights.rowwise().sum().array();
}

TEST(the_recursions_match_every_path_enumerated) {
  constexpr Index kLength = 4;
  Random random(0);
  for (const Index states : {1, 3, 6, 10}) {
    for (const double zeros : {0.0, 0.4}) {
      const CategoricalHmm model{{random_distributions(1, states, zeros, random).transpose(),
                                  random_distributions(states, states, zeros, random)},
                                 {random_distributions(states, 3, zeros, random)}};
      const Labels symbols = sample(model, kLength, random.fork()).first;
      Matrix expected = Matrix::Zero(kLength, states);
      double best = 0;
      for (Index code = 0; code < states * states * states * states; ++code) {
        Labels path(kLength);
        double probability = 1;
        for (Index t = 0, rest = code; t < kLength; ++t, rest /= states) {
          path[t] = static_cast<int>(rest % states);
          probability *=
              model.emissions.probabilities(path[t], symbols[t]) *
              (t == 0 ? model.chain.start[path[t]] : model.chain.transitions(path[t - 1], path[t]));
        }
        for (Index t = 0; t < kLength; ++t) expected(t, path[t]) += probability;
        best = std::max(best, probability);
      }
      const RowMatrix<double> frames = symbols.cast<double>();
      const Sequences data(frames);
      const double total = expected.row(0).sum();
      CHECK_NEAR(log_likelihoods(model, data)[0], std::log(total), 1e-12);
      CHECK(posteriors(model, data).probabilities.isApprox(expected / total, 1e-12));
      CHECK_NEAR(viterbi(model, data).log_probabilities[0], std::log(best), 1e-12);
    }
  }
}

TEST(em_on_sequences_with_gaps_finds_the_states) {
  Random random(1);
  RowMatrix<double> frames =
      Matrix::NullaryExpr(600, 2, [&] { return random.uniform() < 0.1 ? NAN : random.normal(); });
  for (Index t = 0; t < 600; ++t) frames.row(t).array() += t % 100 < 50 ? 0 : 8;
  const std::vector<Index> lengths = {200, 400};
  for (const Covariance type : {Covariance::kDiagonal, Covariance::kFull}) {
    const auto fits =
        fit_each(Sequences(frames, lengths), {.states = 2}, GaussianOptions{.type = type});
    CHECK(fits.size() == 2 && fits[1].converged);
    CHECK_NEAR(fits[1].model.emissions.means.col(0).maxCoeff(), 8, 0.3);
    CHECK_NEAR(fits[1].model.chain.transitions(0, 0), 0.98, 0.01);
  }
}

}  // namespace
