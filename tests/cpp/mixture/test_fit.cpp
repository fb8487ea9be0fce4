#include <cmath>
#include <vector>

#include "check.hpp"
#include "mixture/reference.hpp"

namespace reference {
namespace {

// Row i is in group i % 3.
Matrix three_groups(Index count, Index d) {
  Random random(5);
  Matrix table = normals(count, d, random);
  for (Index i = 0; i < count; ++i) table.row(i).array() += 12 * static_cast<double>(i % 3);
  return table;
}

void check_three_groups(const Model& model, const Labels& labels) {
  model.validate();
  CHECK(model.n_clusters() == 3 && labels.head(3).sum() == 3 && labels[0] != labels[1]);
  for (Index i = 3; i < labels.size(); ++i) CHECK(labels[i] == labels[i % 3]);
}

TEST(each_family_finds_three_groups_through_gaps) {
  for (const Index d : {5, 27}) {
    Matrix table = three_groups(151, d);
    for (Index i = 0; i < table.rows(); i += 7) table(i, i % d) = std::nan("");
    for (const Covariance type : {Covariance::kFull, Covariance::kDiagonal, Covariance::kTied}) {
      const Result result = fit(view(table), {.covariance = type});
      CHECK(result.model.covariance() == type);
      check_three_groups(result.model, result.labels);
    }
  }
}

TEST(a_large_table_is_sampled_and_streamed_alike_on_any_thread_count) {
  RowMatrix<float> table = three_groups(40'001, 2).cast<float>();
  table.bottomRows(5).array() += 500;
  const std::vector<double> weights(table.rows(), 2.0);
  const Result one = fit(view(table), {}, weights, Runner({1}));
  const Result three = fit(view(table), {}, weights, Runner({3}));
  CHECK(one.model.n_clusters() > 3 && one.labels.tail(5).minCoeff() >= 3);
  CHECK(one.labels == three.labels &&
        one.model.summary.parts[0].scatter == three.model.summary.parts[0].scatter);
}

TEST(a_pass_keeps_the_most_surprising_rows_and_loses_none) {
  Random random(2);
  const Matrix narrow = normals(500, 2, random);
  Matrix wide = 20 * normals(100'000, 2, random);
  wide.row(7).setConstant(1e4);
  const Streamed streamed =
      stream_table(fit(view(narrow)).model, WeightedTable(view(wide), {}), Runner());
  CHECK(streamed.unexplained.size() <= batch_rows(2) &&
        streamed.unexplained.cells.maxCoeff() > 5e3);
  CHECK_NEAR(streamed.explained.count() + streamed.unexplained.weights.sum(), 100'000, 0.1);
}

TEST(a_stream_of_batches_gives_a_usable_model) {
  Matrix table = three_groups(3000, 3);
  table.col(2).head(2400).setZero();
  table.col(2).tail(600) /= 100;
  Model model;
  for (Index first = 0; first < 2400; first += 300)
    model = partial_fit(model, view(table.middleRows(first, 300))).model;
  CHECK(model.early_rows.size() == 0);
  check_three_groups(model, predict(model, view(table)).labels);
  model = partial_fit(model, view(table.bottomRows(600))).model;
  CHECK(model.columns.active().size() == 3);
  const Generated made = generate(model, 100, 0);
  CHECK(density(model, view(made.rows)).novelty.mean() < 0.05);
  CHECK_NEAR(predict_proba(model, view(made.rows)).sum(), 100, 1e-9);
  CHECK(sample_posterior(model, view(made.rows), {.n_draws = 4, .burn_in = 2}).labels.rows() == 4);
}

TEST(a_fit_stops_when_asked_and_reports_rising_progress) {
  const Matrix table = three_groups(300, 2);
  std::vector<double> reports;
  fit(view(table), {}, {}, Runner({1, {}, [&](double done) { reports.push_back(done); }}));
  CHECK(std::ranges::is_sorted(reports) && reports.size() > 2 && reports.back() == 1);
  int polls = 0;
  const Runner impatient({1, [&] { return ++polls > 100; }});
  CHECK(!check::message_of<Interrupted>([&] { fit(view(table), {}, {}, impatient); }).empty());
}

// The total variation between a chain's partitions of four rows and their enumerated posterior.
template <class Step>
double distance_from_posterior(const Step& step) {
  Random random(11);
  const NormalInverseWishart prior = random_prior(2, false, random);
  const RowMatrix<double> table = random_rows(4, 2, random);
  const auto pairs_together = [](const Labels& labels) {
    int key = 0;
    for (int i = 0; i < 4; ++i)
      for (int j = 0; j < i; ++j) key = 2 * key + (labels[i] == labels[j] ? 1 : 0);
    return key;
  };
  Vector exact = Vector::Zero(64);
  for (int code = 0; code < 64; ++code) {
    const Labels labels = Eigen::Vector4i(0, code % 4, code / 4 % 4, code / 16);
    double joint = 1;
    for (Index i = 0; i < 4; ++i) {
      std::vector<Index> mates;
      for (Index j = 0; j < i; ++j)
        if (labels[j] == labels[i]) mates.push_back(j);
      joint *=
          mates.empty()
              ? 0.8 * std::exp(log_predictive(prior, table.row(i)))
              : static_cast<double>(mates.size()) *
                    std::exp(log_predictive(after(prior, table(mates, Eigen::all)), table.row(i)));
    }
    exact[pairs_together(labels)] = joint;
  }
  const Runner runner;
  Chain chain(table, prior, Labels::Zero(4), 0.8, random, runner);
  Vector seen = Vector::Zero(64);
  for (int draw = 0; draw < 40'000; ++draw) {
    step(chain);
    ++seen[pairs_together(chain.labels())];
  }
  return (seen / seen.sum() - exact / exact.sum()).lpNorm<1>() / 2;
}

TEST(sweeps_alone_sample_the_posterior) {
  CHECK_NEAR(distance_from_posterior([](Chain& chain) { chain.sweep(); }), 0, 0.015);
}

TEST(splits_and_merges_alone_sample_the_posterior) {
  CHECK_NEAR(distance_from_posterior([](Chain& chain) { chain.split_or_merge(); }), 0, 0.02);
}

}  // namespace
}  // namespace reference
