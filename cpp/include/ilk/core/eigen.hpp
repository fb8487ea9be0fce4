// Eigen, and the few array types that the whole library shares.
#pragma once

// g++ 12 reports uninitialised values inside its own AVX-512 intrinsics (GCC bug 105593). The
// warnings belong to the header's lines, so including it first under a pragma silences them all.
#if defined(__GNUC__) && !defined(__clang__) && defined(__AVX512F__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>

namespace ilk {

using Eigen::Index;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
using Labels = Eigen::VectorXi;

template <class Scalar>
using RowMatrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A view of the caller's table, one observation per row, with any non-negative strides.
template <class Scalar>
using TableView =
    Eigen::Map<const RowMatrix<Scalar>, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

/// Views a matrix, map or block of either storage order without copying it.
template <class Derived>
TableView<typename Derived::Scalar> view(const Eigen::DenseBase<Derived>& table) {
  const Derived& held = table.derived();
  return {held.data(), held.rows(), held.cols(), {held.rowStride(), held.colStride()}};
}

/// How many values of a type one SIMD register holds.
template <class Scalar>
inline constexpr int kLanes =
    std::max(EIGEN_MAX_ALIGN_BYTES, 16) / static_cast<int>(sizeof(Scalar));

/// 0, 1, ..., count - 1.
inline Labels count_from_zero(Index count) {
  return Labels::LinSpaced(count, 0, static_cast<int>(count) - 1);
}

constexpr Index ceil_div(Index count, Index step) { return (count + step - 1) / step; }
constexpr Index round_up(Index count, Index step) { return ceil_div(count, step) * step; }

}  // namespace ilk
