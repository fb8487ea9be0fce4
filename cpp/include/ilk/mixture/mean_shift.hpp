// Mean shift: each cluster is the basin of attraction of a mode of the kernel density estimate.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "ilk/core/data.hpp"
#include "ilk/mixture/mean_shift/bandwidth.hpp"
#include "ilk/mixture/mean_shift/modes.hpp"
#include "ilk/mixture/sample.hpp"

namespace ilk::mixture {

struct MeanShiftOptions {
  /// If absent it is chosen from the data, and modes that may be chance join their neighbours.
  std::optional<double> bandwidth = std::nullopt;
  Kernel kernel = Kernel::kFlat;
};

struct MeanShiftModel {
  Smoothing smoothing;
  RowMatrix<double> centres;  ///< the modes, from the largest cluster down
  WeightedPoints cells;       ///< a summary of the data, much finer than the bandwidth
  Labels cell_labels;

  void validate() const {
    smoothing.validate();
    require(cells.size() > 0 && cells.weights.size() == cells.size() &&
                cell_labels.size() == cells.size() && cells.points.cols() == centres.cols() &&
                centres.cols() > 0 && cells.points.allFinite() && centres.allFinite() &&
                cells.weights.allFinite() && cell_labels.minCoeff() >= 0 &&
                cell_labels.maxCoeff() < centres.rows(),
            "the model's cells do not match its centres");
  }
};

struct MeanShiftResult {
  MeanShiftModel model;
  Labels labels;
};

/// Each row climbs until it is close to a centre or a cell, and takes its cluster. A row with no
/// data in the kernel's reach takes the nearest cell's.
template <class Scalar>
Labels predict(const MeanShiftModel& model, const TableView<Scalar>& table,
               const Runner& runner = Runner()) {
  constexpr int kMostSteps = 100;
  model.validate();
  require_table(table);
  const Index d = model.centres.cols();
  require(table.cols() == d, "X has ", table.cols(), " columns, but the model was fitted on ", d);
  const KernelDensity density(model.cells, model.smoothing);
  const KdTree centres(model.centres, Vector::Ones(model.centres.rows()));
  const double by_centre = std::pow(model.smoothing.bandwidth / 2, 2);
  const double by_cell = std::pow(model.smoothing.cell_diagonal(), 2);
  const auto label = [&](Vector& x, KdTree::Mass& mass) -> Index {
    for (int step = 0; step < kMostSteps; ++step) {
      if (const auto [centre, gap] = centres.nearest(x.data(), by_centre); gap < by_centre)
        return centre;
      if (const auto [cell, gap] = density.tree().nearest(x.data(), by_cell); gap < by_cell)
        return model.cell_labels[cell];
      if (density.shift(x, mass)) break;
    }
    return model.cell_labels[density.tree().nearest(x.data()).first];
  };
  Labels labels(table.rows());
  runner.parallel_blocks(table.rows(), 128, 100 * d, [&](Index first, Index last) {
    require_moderate(table, first, last);
    Vector x(d);
    KdTree::Mass mass;
    for (Index i = first; i < last; ++i) {
      x = table.row(i).template cast<double>();
      labels[i] = static_cast<int>(label(x, mass));
    }
  });
  return labels;
}

namespace detail {

// Numbers the clusters by the rows that they got. The cells of one that got none go to the nearest.
template <class Scalar>
void renumber_by_rows(MeanShiftResult& result, const WeightedTable<Scalar>& data) {
  MeanShiftModel& model = result.model;
  Vector sizes = Vector::Zero(model.centres.rows());
  for (Index i = 0; i < data.size(); ++i) sizes[result.labels[data.position(i)]] += data.weight(i);
  const Modes sorted = by_size(model.centres, count_from_zero(sizes.size()), sizes);
  const KdTree tree(sorted.centres, sorted.sizes);
  Labels number = sorted.mode_of;
  for (Index k = 0; k < sizes.size(); ++k)
    if (sizes[k] == 0) number[k] = static_cast<int>(tree.nearest(&model.centres(k, 0)).first);
  for (int& label : result.labels) label = number[label];
  for (int& label : model.cell_labels) label = number[label];
  model.centres = sorted.centres;
}

}  // namespace detail

template <class Scalar>
MeanShiftResult mean_shift(const TableView<Scalar>& table, const MeanShiftOptions& options = {},
                           std::span<const double> weights = {}, const Runner& runner = Runner()) {
  constexpr Index kSampleRows = 2000;
  const WeightedTable data(table, weights);
  require_moderate(table, 0, table.rows());
  const auto points_of = [&](Index count, const auto& pick) {
    WeightedPoints chosen{RowMatrix<double>(count, table.cols()), Vector(count)};
    for (Index i = 0; i < count; ++i) {
      const auto [row, weight] = pick(i);
      chosen.points.row(i) = data.row(row).template cast<double>();
      chosen.weights[i] = weight;
    }
    return chosen;
  };
  Scale scale;
  if (!options.bandwidth) {
    const Sample sample = draw_sample(data, kSampleRows, Random(0), runner);
    scale = choose_scale(
        points_of(sample.size(),
                  [&](Index i) { return std::pair(sample.rows[i], sample.weights[i]); }),
        runner);
    // A drawn sample's weights count draws, where the table's own may be on any scale.
    if (!sample.whole) scale.row_weight *= data.total_weight() / static_cast<double>(data.size());
  }
  const Smoothing smoothing{options.kernel, options.bandwidth.value_or(bandwidth_for(
                                                options.kernel, scale.radius, table.cols()))};
  smoothing.validate();
  runner.report(0.1);
  const WeightedPoints all =
      fold_on_grid(points_of(data.size(), [&](Index i) { return std::pair(i, data.weight(i)); }),
                   smoothing.cell_diagonal(), runner)
          .cells;
  WeightedPoints cells = thin_crowds(all, smoothing, runner);
  runner.report(0.3);
  Modes modes = find_modes(cells, cells, smoothing, runner);
  if (cells.size() < all.size()) {  // the modes of a thinned density climb on, up the whole one
    Modes exact = find_modes({modes.centres, modes.sizes}, all, smoothing, runner);
    modes = {std::move(exact.centres), std::move(exact.sizes), exact.mode_of(modes.mode_of)};
  }
  if (!options.bandwidth)
    modes = join_strays(cells, modes, prominent_modes(all, modes, scale, runner), 2 * scale.radius,
                        runner);
  runner.report(0.7);
  MeanShiftResult result{
      {smoothing, std::move(modes.centres), std::move(cells), std::move(modes.mode_of)}, {}};
  result.labels = predict(result.model, table, runner);
  detail::renumber_by_rows(result, data);
  return result;
}

}  // namespace ilk::mixture
