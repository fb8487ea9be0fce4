// A fitted infinite Gaussian mixture: plain data, from which everything else is derived.
#pragma once

#include <cmath>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/core/errors.hpp"
#include "ilk/mixture/assignment.hpp"
#include "ilk/mixture/columns.hpp"
#include "ilk/mixture/prior_learning.hpp"
#include "ilk/mixture/summary.hpp"
#include "ilk/mixture/valley.hpp"

namespace ilk::mixture {

/// All but `columns` and `early_rows` is in standard units, on the active columns.
struct Model {
  Columns columns;
  NormalInverseWishart base;
  Vector floor;
  double concentration = 1;
  double evidence_per_weight = 1;
  Summary summary;
  Matrix factors;     ///< of a diagonal model: see within_factors()
  Labels cluster_of;  ///< for each component
  /// The rows and weights of a stream that is still too short to settle the scales and the prior.
  RowMatrix<double> early_rows;
  Vector early_weights;
  Index replayed = 0;  ///< how many of them are stand-ins for rows that were let go

  [[nodiscard]] Index n_components() const { return summary.size(); }
  [[nodiscard]] Index n_clusters() const {
    return cluster_of.size() == 0 ? 0 : cluster_of.maxCoeff() + 1;
  }
  [[nodiscard]] Prior prior() const { return {base, floor, concentration}; }

  [[nodiscard]] Covariance covariance() const {
    if (base.tied()) return Covariance::kTied;
    return is_diagonal(base.scale) && base.dimension() > 1 ? Covariance::kDiagonal
                                                           : Covariance::kFull;
  }

  /// The deviation of each column's rounding noise, in the user's units.
  [[nodiscard]] Vector noise() const {
    Vector deviations = columns.scale;
    deviations(columns.active()).array() *= floor.array().sqrt();
    return deviations;
  }

  /// The density of a row from a component that has not been seen: Student-t with 3 degrees of
  /// freedom, heavier-tailed than any component, and at least as wide as the table.
  [[nodiscard]] Component unseen() const {
    Matrix scale = base.covariance();
    diagonal_of(scale).array() += 1;
    return {concentration, {base.mean, 1, static_cast<double>(base.block_size()) + 2, 1.5 * scale}};
  }

  /// The posterior means of the components' parameters, in the user's units.
  [[nodiscard]] std::vector<Gaussian> gaussians() const {
    const std::vector<Index> active = columns.active();
    const Vector scale = columns.scale(active);
    const bool diagonal = covariance() == Covariance::kDiagonal;
    const double total = summary.count();
    Gaussian blank{0, columns.centre, Matrix::Zero(columns.size(), diagonal ? 1 : columns.size())};
    for (Index j = 0; j < columns.size(); ++j)
      diagonal_of(blank.covariance)[j] = std::pow(columns.constant_deviation(j), 2);
    std::vector<Gaussian> result;
    for (const auto& [count, posterior] : prior().components(summary.parts)) {
      Gaussian& gaussian = result.emplace_back(blank);
      gaussian.weight = count / total;
      gaussian.mean = columns.restore(posterior.mean);
      const Matrix covariance = base.tied() ? base.covariance() : posterior.covariance();
      if (diagonal)
        gaussian.covariance(active, 0) = covariance.col(0).cwiseProduct(scale.cwiseAbs2());
      else
        gaussian.covariance(active, active) = covariance.cwiseProduct(scale * scale.transpose());
    }
    return result;
  }

  void require_columns(Index count) const {
    require(count == columns.size(), "X has ", count, " columns, but the model was fitted on ",
            columns.size());
  }

  /// Refuses a model whose pieces do not fit together, as from a damaged file.
  void validate() const {
    const Index count = n_components();
    require(count > 0 && count <= kComponentLimit, "the model has ", count, " components");
    base.validate();
    const Index d = base.dimension();
    require(columns.scale.size() == columns.size() && columns.scale.allFinite() &&
                (columns.scale.array() >= 0).all() && std::ssize(columns.active()) == d &&
                columns.centre(columns.active()).allFinite(),
            "the model's column scales do not match its components");
    require(floor.size() == d && floor.allFinite() && (floor.array() > 0).all(),
            "the model's noise floor must have one positive entry for each column");
    require(base.predictive_dof() > 2 && concentration > 0 && evidence_per_weight > 0 &&
                std::isfinite(concentration + evidence_per_weight),
            "the model's prior is out of range");
    for (const Moments& part : summary.parts)
      require(part.count > 0 && part.count < 1e40 && part.mean.size() == d &&
                  (part.mean.array().abs() < 1e13).all() && part.scatter.rows() == d &&
                  part.scatter.cols() == base.block_size() &&
                  (part.scatter.array().abs() < 1e27 * part.count).all() &&
                  (diagonal_of(part.scatter).array() >= 0).all(),
              "a component of the model has invalid moments");
    require(summary.overlap.rows() == count && summary.overlap.cols() == count &&
                summary.overlap.allFinite() && summary.radial.rows() == count &&
                summary.radial.cols() == 3 && summary.radial.allFinite(),
            "the model's overlaps or radial sums do not match its components");
    require(factors.size() == 0 || (factors.rows() == d && factors.allFinite()),
            "the model's factors do not match its columns");
    bool in_order = cluster_of.size() == count && cluster_of[0] == 0;
    for (Index k = 1; in_order && k < count; ++k)
      in_order = cluster_of[k] == cluster_of[k - 1] || cluster_of[k] == cluster_of[k - 1] + 1;
    require(in_order, "the model's clusters do not match its components");
    require(early_rows.rows() == early_weights.size() && replayed >= 0 &&
                replayed <= early_rows.rows() &&
                (early_rows.rows() == 0 || early_rows.cols() == columns.size()),
            "the model's early rows do not match its columns");
  }
};

}  // namespace ilk::mixture
