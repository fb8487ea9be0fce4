// Fits an infinite Gaussian mixture, with no setting needed.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "ilk/core/data.hpp"
#include "ilk/core/parallel.hpp"
#include "ilk/core/random.hpp"
#include "ilk/mixture/absorb.hpp"
#include "ilk/mixture/column_survey.hpp"
#include "ilk/mixture/fences.hpp"
#include "ilk/mixture/labelling.hpp"
#include "ilk/mixture/model.hpp"
#include "ilk/mixture/options.hpp"
#include "ilk/mixture/sample.hpp"
#include "ilk/mixture/start.hpp"
#include "ilk/mixture/stream.hpp"
#include "ilk/mixture/weighing.hpp"

namespace ilk::mixture {

namespace detail {

/// Ties the covariances if that is the better account of the components. This waits until the end,
/// because a search under a tied prior would cut a late, differently shaped cluster into pieces.
inline void tie_if_better(Model& model, const Runner& runner) {
  constexpr double kAlike = 30;  // a prior with fewer degrees of freedom has seen clear differences
  std::vector<Moments> parts = model.summary.parts;
  std::erase_if(parts, [](const Moments& part) { return part.count < 2; });
  if (parts.size() < 2 || is_diagonal(model.base.scale) || model.base.predictive_dof() < kAlike)
    return;
  const auto [tied, prior] =
      PriorLearner(Covariance::kTied, model.floor).best_evidence(parts, runner);
  if (tied > PriorLearner(Covariance::kFull, model.floor).best_evidence(parts, runner).first)
    model.base = prior.base();
}

/// Finds the components: searches on growing samples, then sums up the whole table.
template <class Scalar>
class ComponentFit {
 public:
  ComponentFit(const WeightedTable<Scalar>& data, const Options& options, const Runner& runner)
      : data_(data), options_(options), runner_(runner), random_(options.seed) {}

  /// `least_noise`, if not empty, is a deviation in the user's units that each floor must reach.
  Model run(const Vector& least_noise) {
    const Ranges ranges = column_ranges(data_, runner_);
    draw(data_.size() <= 2 * kFirstSample ? data_.size() : kFirstSample);
    ColumnSurvey survey = survey_columns(data_, sample_, ranges, runner_);
    if (least_noise.size() > 0)
      for (const Index j : survey.columns.active())
        survey.floor[j] =
            std::max(survey.floor[j], std::pow(least_noise[j] / survey.columns.scale[j], 2));
    model_.columns = survey.columns;
    model_.floor = survey.floor(model_.columns.active());
    load_for_search();
    runner_.report(0.05);

    Search search = Starter(rows_, model_.floor, options_.max_components, random_.fork(), runner_)
                        .search(options_.covariance);
    runner_.report(0.25);
    const Index most = 8 * batch_rows(data_.columns());
    for (Index count = kSecondSample; !sample_.whole; count *= 4) {
      draw(std::min(count, most));
      load_for_search();
      search.move_to(rows_);
      search.climb(10);
      runner_.report(0.5 - 2048 / static_cast<double>(count));
      if (count >= std::min(most, kRowsPerComponent * search.partition().size())) break;
    }
    // A draw holds a few rows twice by chance, and the pass over the table will set that right.
    if (weighing_.ignored() > (sample_.whole ? 0 : 0.1)) restore_weights(search);
    model_.base = search.prior().base();
    model_.summary = search.summary();
    model_.factors = within_factors(search.partition(), search.prior());
    drop_empty(model_.summary);
    if (sample_.whole)
      place_far_rows();
    else
      sum_up_table();
    return std::move(model_);
  }

 private:
  static constexpr Index kFirstSample = 2048;
  static constexpr Index kSecondSample = 16384;
  static constexpr Index kRowsPerComponent = 200;  // the sample grows fourfold until it has these

  void draw(Index count) {
    sample_ = draw_sample(data_, count, random_.fork(), runner_);
    // Wild rows go first, so that they do not even move the fences that the merely far ones meet.
    wild_ = set_aside(data_, sample_, 100, runner_);
    far_ = set_aside(data_, sample_, 3, runner_);
  }

  void load(const Sample& sample, double unit) {
    const auto pick = [&](Index i) { return std::pair(sample.rows[i], sample.weights[i] / unit); };
    Standardiser(model_.columns).load(data_, sample.size(), pick, rows_, runner_);
  }

  void load_for_search() {
    weighing_ = Weighing(sample_.weights, model_.floor);
    const auto pick = [&](Index i) {
      return std::pair(sample_.rows[i], weighing_.for_search(sample_.weights[i]));
    };
    Standardiser(model_.columns).load(data_, sample_.size(), pick, rows_, runner_);
  }

  // The weights may show groups that the distinct rows alone do not, and they set the estimates.
  void restore_weights(Search& search) {
    load(sample_, weighing_.heavy_unit());
    search.move_to(rows_);
    search.grow(6);
    search.settle(10);
    load(sample_, weighing_.unit());
    search.move_to(rows_);
    search.sweep(2);
    search.relearn(4);
  }

  void place_far_rows() {
    model_.evidence_per_weight = 1 / weighing_.unit();
    for (const Sample* outside : {&far_, &wild_}) {
      load(*outside, weighing_.unit());
      absorb(model_, rows_, model_.summary, options_, random_.fork(), runner_);
    }
  }

  void sum_up_table() {
    // The sample's unit counts the copies of a row, and this one is in the caller's weights.
    std::vector<double> weights;
    for (Index i = 0; i < data_.size(); i += data_.size() / kFirstSample)
      weights.push_back(data_.weight(i));
    model_.evidence_per_weight =
        1 / (weighing_.unit() * Weighing(std::move(weights), model_.floor).unit());
    Streamed streamed = stream_table(model_, data_, runner_);
    absorb(model_, streamed.unexplained, std::move(streamed.explained), options_, random_.fork(),
           runner_);
    if (model_.base.tied()) relearn_prior(model_, Covariance::kTied, runner_);
  }

  const WeightedTable<Scalar>& data_;
  const Options& options_;
  const Runner& runner_;
  Random random_;
  Model model_;
  Sample sample_, far_, wild_;
  Weighing weighing_;
  Rows rows_;
};

template <class Scalar>
Result fit_table(const WeightedTable<Scalar>& data, const Options& options,
                 const Vector& least_noise, const Runner& runner) {
  Model model = ComponentFit(data, options, runner).run(least_noise);
  if (options.covariance == Covariance::kAuto) tie_if_better(model, runner);
  runner.report(0.85);
  Result result = label_table(std::move(model), data, options, runner);
  runner.report(1);
  return result;
}

}  // namespace detail

/// Clusters the rows of a table. NaN cells are missing values; `weights` may be empty.
template <class Scalar>
Result fit(const TableView<Scalar>& table, const Options& options = {},
           std::span<const double> weights = {}, const Runner& runner = Runner()) {
  options.validate(table.cols());
  return detail::fit_table(WeightedTable(table, weights), options, {}, runner);
}

}  // namespace ilk::mixture
