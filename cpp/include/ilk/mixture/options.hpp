// What a caller can ask of a fit, and what it returns.
#pragma once

#include <cstdint>

#include "ilk/core/errors.hpp"
#include "ilk/mixture/model.hpp"

namespace ilk::mixture {

inline constexpr Index kColumnLimit = 100'000;
inline constexpr Index kFullColumnLimit = 1'000;

struct Options {
  Covariance covariance = Covariance::kAuto;
  bool join = true;            ///< false makes each component a cluster of its own
  Index max_components = 500;  ///< bounds the model's memory and each row's cost
  std::uint64_t seed = 0;

  void validate(Index columns) const {
    require(max_components >= 1 && max_components <= kComponentLimit,
            "max_components must be from 1 to ", kComponentLimit, ", but is ", max_components);
    require(columns <= kColumnLimit, "X has ", columns, " columns; the limit is ", kColumnLimit);
    const bool full = covariance == Covariance::kFull || covariance == Covariance::kTied;
    require(!full || columns <= kFullColumnLimit, "X has ", columns,
            " columns; the limit for full and tied covariances is ", kFullColumnLimit,
            ", so use diagonal ones");
  }
};

struct Result {
  Model model;
  Labels labels;  ///< clusters, largest first
  Labels component_labels;
};

}  // namespace ilk::mixture
