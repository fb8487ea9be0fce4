// The caller's sequences: their frames end to end, viewed and never copied.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/core/errors.hpp"

namespace ilk::sequence {

/// One frame in each row. NaN is a missing value. Symbols are whole numbers in a single column.
using Frames = Eigen::Map<const RowMatrix<double>>;

class Sequences {
 public:
  /// With no lengths, the frames are one sequence. They must outlive this view.
  explicit Sequences(const Frames& frames, std::span<const Index> lengths = {})
      : data_(frames.data()), channels_(frames.cols()) {
    require(channels_ > 0, "the frames have no channels");
    for (const Index length : lengths) {
      require(length > 0, "sequence ", size(), " is empty");
      require(length <= frames.rows() - starts_.back(), "the lengths add up to more than the ",
              frames.rows(), " frames");
      starts_.push_back(starts_.back() + length);
    }
    if (lengths.empty()) starts_.push_back(frames.rows());
    require(frames.rows() > 0, "sequence 0 is empty");
    require(starts_.back() == frames.rows(), "the lengths add up to ", starts_.back(),
            ", but there are ", frames.rows(), " frames");
  }
  explicit Sequences(const RowMatrix<double>& frames, std::span<const Index> lengths = {})
      : Sequences(Frames(frames.data(), frames.rows(), frames.cols()), lengths) {}
  explicit Sequences(RowMatrix<double>&&, std::span<const Index> = {}) = delete;

  [[nodiscard]] Index size() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] Index channels() const { return channels_; }
  [[nodiscard]] Index total_length() const { return starts_.back(); }
  [[nodiscard]] Index start(Index s) const { return starts_[s]; }
  [[nodiscard]] Index length(Index s) const { return starts_[s + 1] - starts_[s]; }
  [[nodiscard]] Frames frames() const { return frames(0, total_length()); }
  [[nodiscard]] Frames frames(Index first, Index last) const {
    return {data_ + first * channels_, last - first, channels_};
  }

  /// One sequence alone. Errors still call it by its number here.
  [[nodiscard]] Sequences only(Index s) const {
    Sequences one(frames(start(s), start(s + 1)));
    one.first_number_ = number(s);
    return one;
  }

  [[nodiscard]] Index number(Index s) const { return first_number_ + s; }

  /// Such as "sequence 3, frame 17", for an error.
  [[nodiscard]] std::string place(Index frame) const {
    const Index s = std::ranges::upper_bound(starts_, frame) - starts_.begin() - 1;
    return "sequence " + std::to_string(number(s)) + ", frame " + std::to_string(frame - start(s));
  }

  /// The first sequence of each run of at least `frames` frames, and then size().
  [[nodiscard]] std::vector<Index> runs(Index frames) const {
    std::vector<Index> firsts = {0};
    for (Index s = 1; s <= size(); ++s)
      if (s == size() || start(s) - start(firsts.back()) >= frames) firsts.push_back(s);
    return firsts;
  }

 private:
  const double* data_;
  Index channels_;
  std::vector<Index> starts_ = {0};
  Index first_number_ = 0;
};

}  // namespace ilk::sequence
