// Each row's collapsed Gibbs conditional, p(component | all other rows), kept for its best few.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/core/random.hpp"
#include "ilk/mixture/rows.hpp"
#include "ilk/mixture/scorer.hpp"

namespace ilk::mixture {

/// The most components a mixture can have: an index has to fit in the low bits of a sort key.
inline constexpr int kComponentLimit = 2048;

/// The shares of one tile of rows. Slot 0 holds each row's largest; an unused slot has share 0.
struct TileShares {
  static constexpr int kSlots = 4;
  std::array<std::array<int, kTile>, kSlots> component;
  std::array<Tile, kSlots> share;
  int slots = 0;  ///< how many slots any row uses

  /// Keeps the best components of each row, and returns each row's entropy.
  Tile set(const std::vector<Tile>& log_joint) {
    constexpr float kWidestGap = 6;  // a share below exp(-6) of the best is dropped
    constexpr float kSteps = 65536;
    Tile best = log_joint[0];
    for (const Tile& scores : log_joint) best = best.max(scores);
    // A key is the gap to the best in fixed point, then the component, so min and max sort both.
    std::array<std::array<int, kTile>, kSlots> keys;
    for (auto& slot : keys) slot.fill(static_cast<int>(kWidestGap * kSteps) * kComponentLimit);
    for (int k = 0; k < std::ssize(log_joint); ++k) {
      const Tile gap = (best - log_joint[k]).min(kWidestGap) * kSteps;
      for (int i = 0; i < kTile; ++i) {
        int key = static_cast<int>(gap[i]) * kComponentLimit + k;
        for (auto& slot : keys) {
          const int kept = slot[i];
          slot[i] = kept < key ? kept : key;
          key = kept < key ? key : kept;
        }
      }
    }
    Tile total = Tile::Ones();
    Tile weighted_gap = Tile::Zero();
    for (slots = 0; slots < kSlots; ++slots) {
      Tile gap;
      for (int i = 0; i < kTile; ++i) {
        component[slots][i] = keys[slots][i] & (kComponentLimit - 1);
        gap[i] =
            static_cast<float>(keys[slots][i] - component[slots][i]) / (kSteps * kComponentLimit);
      }
      if (slots == 0) continue;
      if (gap.minCoeff() >= kWidestGap) break;
      share[slots] = (-gap).exp() * ((kWidestGap - gap) * kSteps).min(1.F);
      total += share[slots];
      weighted_gap += share[slots] * gap;
    }
    share[0] = total.inverse();
    for (int slot = 1; slot < slots; ++slot) share[slot] *= share[0];
    return log1p_tile(total - 1) + weighted_gap * share[0];
  }

  /// Gives row i wholly to one component.
  void set_label(Index i, int label) {
    component[0][i] = label;
    share[0][i] = 1;
  }

  /// Replaces each row's shares by one draw from them.
  void draw(Index first_row, const Random& random) {
    for (int i = 0; i < kTile; ++i) {
      auto rest = static_cast<float>(random.keyed(first_row + i).uniform());
      int slot = slots - 1;
      while (slot > 0 && (rest -= share[slot][i]) > 0) --slot;
      set_label(i, component[slot][i]);
    }
    slots = 1;
  }
};

/// Takes each row's own part out of the components that hold it, without changing them.
///
/// For a row of weight u in a component, the
/// term -((v+1)/2) log(1 + q k/(k+1)) of each block's predictive becomes
/// ((v-u)/2) log(1 - q u k/(k-u)) - ((v-u+1)/2) log(1 + q k (1-u)/(k-u+1)).
/// The constant and the component's weight
/// are interpolated between u = 0 and u = 1, where the formula is the exact sampler's.
class LeaveOneOut {
 public:
  explicit LeaveOneOut(const std::vector<Component>& components) {
    for (const auto& [count, posterior] : components) {
      Terms& terms = terms_.emplace_back();
      // A lone row has nothing to be left out of, and in a large component no row counts for much.
      terms.applies =
          count >= 2 && count < kRowsPerColumn * static_cast<double>(posterior.dimension());
      if (!terms.applies) continue;
      any_ = true;
      terms.kappa = static_cast<float>(posterior.kappa);
      terms.dof = static_cast<float>(posterior.dof);
      const double half = 0.5 * static_cast<double>(posterior.block_size());
      const double t = posterior.predictive_dof();
      terms.constant = static_cast<float>(
          std::log1p(-1 / count) +
          static_cast<double>(posterior.blocks()) *
              (log_gamma_ratio((t - 1) / 2, half) - log_gamma_ratio(t / 2, half) +
               half * std::log1p(-1 / (posterior.kappa * posterior.kappa))));
    }
  }

  void apply(const TileShares& held, const Rows& rows, Index first, const Scorer& scorer,
             Scorer::Scores& scores) const {
    if (!any_) return;
    const Index count = std::min<Index>(kTile, rows.size() - first);
    for (int slot = 0; slot < held.slots; ++slot) {
      Tile own = Tile::Zero(), q = Tile::Zero(), kappa = Tile::Constant(2), dof = Tile::Constant(2);
      for (Index i = 0; i < count; ++i) {
        const int k = held.component[slot][i];
        const Terms& terms = terms_[k];
        if (!terms.applies || held.share[slot][i] <= 0) continue;
        const float part = held.share[slot][i] * std::min(rows.weights[first + i], 1.F);
        scores.log_joint[k][i] += part * terms.constant;
        if (scorer.diagonal()) {
          scores.log_joint[k][i] += diagonal_change(scorer, k, rows, first + i, part);
          continue;
        }
        own[i] = part;
        q[i] = scores.distance[k][i];
        kappa[i] = terms.kappa;
        dof[i] = terms.dof;
      }
      if (scorer.diagonal()) continue;
      const Tile changes = change(own, q, kappa, dof);
      for (Index i = 0; i < count; ++i) scores.log_joint[held.component[slot][i]][i] += changes[i];
    }
  }

 private:
  static constexpr double kRowsPerColumn = 40;

  struct Terms {
    bool applies = false;
    float kappa = 0, dof = 0, constant = 0;
  };

  static Tile change(const Tile& own, const Tile& q, const Tile& kappa, const Tile& dof) {
    const Tile rest = kappa - own;
    const Tile removed = (own * kappa / rest * q).min(0.9999F);
    return ((dof + 1) * log1p_tile(q * kappa / (kappa + 1)) -
            (dof - own) * log1p_tile(removed / (1 - removed)) -
            (dof - own + 1) * log1p_tile(q * kappa * (1 - own) / (rest + 1))) /
           2;
  }

  [[nodiscard]] float diagonal_change(const Scorer& scorer, int k, const Rows& rows, Index row,
                                      float part) const {
    float sum = 0;
    for (Index j = 0; j < rows.dimension; j += kTile)
      sum += change(Tile::Constant(part), scorer.column_distances(k, rows.row(row), j),
                    Tile::Constant(terms_[k].kappa), Tile::Constant(terms_[k].dof))
                 .sum();
    return sum;
  }

  std::vector<Terms> terms_;
  bool any_ = false;
};

}  // namespace ilk::mixture
