// Frames with missing values, which are integrated over one frame at a time.
#pragma once

#include <cmath>
#include <vector>

#include "ilk/core/special.hpp"
#include "ilk/sequence/gaussian_emissions.hpp"

namespace ilk::sequence {

/// Keeps the factors for the last pattern of gaps, because gaps come in runs.
class GaussianGaps {
 public:
  explicit GaussianGaps(const Gaussians& gaussians) : gaussians_(gaussians) {}

  /// The density of the channels that were observed.
  double log_density(const double* frame, Index k) {
    adopt(frame);
    gather(frame, k);
    const double constant = static_cast<double>(seen_.size()) * kLogTwoPi + log_determinants_[k];
    if (gaussians_.diagonal())
      return -(constant +
               (offset_.array().square() / gaussians_.covariances(k, seen_).transpose().array())
                   .sum()) /
             2;
    return -(constant + factors_[k].matrixL().solve(offset_).squaredNorm()) / 2;
  }

  /// Adds the frame's expected moments given what was observed.
  void add(const double* frame, Index k, double weight, GaussianSums& sums) {
    const Index d = gaussians_.channels();
    adopt(frame);
    gather(frame, k);
    sums.counts[k] += weight;
    if (gaussians_.diagonal()) {
      sums.firsts(k, seen_) += weight * offset_.transpose();
      sums.seconds(k, seen_) += weight * offset_.cwiseAbs2().transpose();
      sums.seconds(k, unseen_) += weight * gaussians_.covariances(k, unseen_);
      return;
    }
    const Matrix across = gaussians_.matrix(k)(seen_, unseen_);
    const Matrix slopes = factors_[k].solve(across);
    Vector expected(d);
    expected(seen_) = offset_;
    expected(unseen_) = slopes.transpose() * offset_;
    Matrix second = expected * expected.transpose();
    second(unseen_, unseen_) +=
        gaussians_.matrix(k)(unseen_, unseen_) - across.transpose() * slopes;
    sums.firsts.row(k) += weight * expected.transpose();
    for (Index i = 0, pair = 0; i < d; ++i)
      for (Index j = 0; j <= i; ++j) sums.seconds(k, pair++) += weight * second(i, j);
  }

 private:
  void gather(const double* frame, Index k) {
    offset_.resize(std::ssize(seen_));
    for (Index i = 0; i < offset_.size(); ++i)
      offset_[i] = frame[seen_[i]] - gaussians_.means(k, seen_[i]);
  }

  void adopt(const double* frame) {
    if (frame == frame_) return;
    frame_ = frame;
    std::vector<Index> seen;
    unseen_.clear();
    for (Index j = 0; j < gaussians_.channels(); ++j)
      (std::isnan(frame[j]) ? unseen_ : seen).push_back(j);
    if (seen == seen_ && !log_determinants_.empty()) return;
    seen_.swap(seen);
    factors_.clear();
    log_determinants_.clear();
    for (Index k = 0; k < gaussians_.states(); ++k) {
      if (gaussians_.diagonal()) {
        log_determinants_.push_back(gaussians_.covariances(k, seen_).array().log().sum());
      } else {
        factors_.emplace_back(gaussians_.matrix(k)(seen_, seen_));
        log_determinants_.push_back(2 * factors_[k].matrixLLT().diagonal().array().log().sum());
      }
    }
  }

  const Gaussians& gaussians_;
  const double* frame_ = nullptr;
  std::vector<Index> seen_, unseen_;
  std::vector<Eigen::LLT<Matrix>> factors_;
  std::vector<double> log_determinants_;
  Vector offset_;
};

}  // namespace ilk::sequence
