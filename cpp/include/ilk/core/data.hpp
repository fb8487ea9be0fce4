// The caller's table and row weights: checked once, never copied.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/core/errors.hpp"
#include "ilk/core/parallel.hpp"

namespace ilk {

/// Row numbers are stored in 32 bits.
inline constexpr Index kRowLimit = std::numeric_limits<int>::max();

template <class Scalar>
void require_table(const TableView<Scalar>& table) {
  require(table.rows() > 0 && table.cols() > 0, "X has ", table.rows(), " rows and ", table.cols(),
          " columns, but needs at least one of each");
  require(table.rows() <= kRowLimit, "X has ", table.rows(), " rows; the limit is ", kRowLimit);
}

/// Names the first infinite cell in a range of rows, if there is one.
template <class Scalar>
void require_no_infinity(const TableView<Scalar>& table, Index first, Index last) {
  for (Index i = first; i < last; ++i)
    for (Index j = 0; j < table.cols(); ++j)
      require(!std::isinf(table(i, j)), "X contains infinity in row ", i, ", column ", j,
              " (counting from 0); use NaN for a missing value");
}

/// Names the first cell in a range of rows that is NaN or too large to square, if there is one.
template <class Scalar>
void require_moderate(const TableView<Scalar>& table, Index first, Index last) {
  for (Index i = first; i < last; ++i)
    for (Index j = 0; j < table.cols(); ++j)
      if (!(std::abs(static_cast<double>(table(i, j))) < 1e150))
        require(false, "X has ", table(i, j), " in row ", i, ", column ", j,
                " (counting from 0), but this method takes no NaN, infinity or number past 1e150");
}

/// The rows of a table that have weight. A row of weight zero is as if it were not there.
template <class Scalar>
class WeightedTable {
 public:
  WeightedTable(const TableView<Scalar>& table, std::span<const double> weights)
      : table_(table), weights_(weights), total_(static_cast<double>(table.rows())) {
    require_table(table);
    if (weights.empty()) return;
    require(std::ssize(weights) == table.rows(), "there are ", weights.size(), " weights for ",
            table.rows(), " rows");
    total_ = 0;
    for (Index i = 0; i < table.rows(); ++i) {
      require(weights[i] >= 0 && std::isfinite(weights[i]),
              "weights must be finite and not negative, but row ", i, " has ", weights[i]);
      total_ += weights[i];
    }
    require(total_ > 0, "the weights are all zero; at least one must be positive");
    require(std::isfinite(total_), "the weights are too large to add up");
    if (std::ranges::find(weights, 0.0) == weights.end()) return;
    for (int i = 0; i < table.rows(); ++i)
      if (weights[i] > 0) kept_.push_back(i);
  }

  [[nodiscard]] const TableView<Scalar>& table() const { return table_; }
  [[nodiscard]] Index size() const { return kept_.empty() ? table_.rows() : std::ssize(kept_); }
  [[nodiscard]] Index columns() const { return table_.cols(); }
  [[nodiscard]] bool weighted() const { return !weights_.empty(); }
  [[nodiscard]] double total_weight() const { return total_; }

  /// Where row i stands in the caller's table.
  [[nodiscard]] Index position(Index i) const { return kept_.empty() ? i : kept_[i]; }
  [[nodiscard]] auto row(Index i) const { return table_.row(position(i)); }
  [[nodiscard]] double weight(Index i) const { return weighted() ? weights_[position(i)] : 1; }

 private:
  TableView<Scalar> table_;
  std::span<const double> weights_;
  std::vector<int> kept_;
  double total_;
};

/// The least and greatest observed value of each column; low > high if there is none.
struct Ranges {
  Eigen::ArrayXd low, high;
};

/// Also refuses infinite cells.
template <class Scalar>
Ranges column_ranges(const WeightedTable<Scalar>& data, const Runner& runner) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Index d = data.columns();
  const Index block = std::max<Index>(256, 65536 / d);
  const Ranges none{Eigen::ArrayXd::Constant(d, kInfinity),
                    Eigen::ArrayXd::Constant(d, -kInfinity)};
  std::vector<Ranges> parts(ceil_div(data.size(), block));
  runner.parallel_blocks(data.size(), block, d, [&](Index first, Index last) {
    Ranges part = none;
    // Sixteen rows at a time suits both storage orders. A comparison with NaN is false.
    for (Index top = first; top < last; top += 16) {
      const Index bottom = std::min(last, top + 16);
      for (Index j = 0; j < d; ++j) {
        double low = part.low[j];
        double high = part.high[j];
        for (Index i = top; i < bottom; ++i) {
          const auto value = static_cast<double>(data.table()(data.position(i), j));
          low = value < low ? value : low;
          high = value > high ? value : high;
        }
        part.low[j] = low;
        part.high[j] = high;
      }
    }
    if ((part.low == -kInfinity).any() || (part.high == kInfinity).any())
      require_no_infinity(data.table(), data.position(first), data.position(last - 1) + 1);
    parts[first / block] = std::move(part);
  });
  Ranges all = none;
  for (const Ranges& part : parts) all = {all.low.min(part.low), all.high.max(part.high)};
  return all;
}

}  // namespace ilk
