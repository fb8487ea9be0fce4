// The rows that the search looks at: a spread-out draw, with repeated rows folded into weights.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "ilk/core/data.hpp"
#include "ilk/core/random.hpp"

namespace ilk::mixture {

struct Sample {
  std::vector<Index> rows;  ///< distinct in content, in the table's order
  std::vector<double> weights;
  bool whole = false;  ///< whether every row of the table is accounted for

  [[nodiscard]] Index size() const { return std::ssize(rows); }

  /// Moves the rows that meet a condition into a sample of their own.
  template <class Condition>
  Sample extract(const Condition& condition) {
    Sample kept{.rows = {}, .weights = {}, .whole = whole};
    Sample taken;
    for (Index i = 0; i < size(); ++i) {
      Sample& side = condition(i) ? taken : kept;
      side.rows.push_back(rows[i]);
      side.weights.push_back(weights[i]);
    }
    *this = std::move(kept);
    return taken;
  }
};

template <class Scalar>
std::vector<double> observed_values(const WeightedTable<Scalar>& data, const Sample& sample,
                                    Index column) {
  std::vector<double> values;
  values.reserve(sample.rows.size());
  for (const Index row : sample.rows)
    if (const double value = data.row(row)[column]; !std::isnan(value)) values.push_back(value);
  return values;
}

namespace detail {

template <class Scalar>
Sample fold_repeats(const WeightedTable<Scalar>& data, const Sample& sample, const Runner& runner) {
  const auto cell_bits = [&](Index row, Index j) {
    const double value = static_cast<double>(data.row(row)[j]) + 0.0;  // -0 becomes 0
    return std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value);
  };
  std::vector<std::uint64_t> hashes(sample.size());
  runner.parallel_blocks(sample.size(), 512, 8 * data.columns(), [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      std::uint64_t hash = 0;
      for (Index j = 0; j < data.columns(); ++j)
        hash += mix_bits(cell_bits(sample.rows[i], j) + mix_bits(static_cast<std::uint64_t>(j)));
      hashes[i] = hash;
    }
  });
  const auto same = [&](Index a, Index b) {
    for (Index j = 0; j < data.columns(); ++j)
      if (cell_bits(a, j) != cell_bits(b, j)) return false;
    return true;
  };
  Sample folded{.rows = {}, .weights = {}, .whole = sample.whole};
  folded.rows.reserve(sample.rows.size());
  folded.weights.reserve(sample.rows.size());
  std::vector<int> slots(std::bit_ceil(4 * sample.rows.size()), -1);
  for (Index i = 0; i < sample.size(); ++i) {
    std::size_t slot = hashes[i] & (slots.size() - 1);
    while (slots[slot] >= 0 &&
           !(hashes[slots[slot]] == hashes[i] && same(folded.rows[slots[slot]], sample.rows[i])))
      slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] >= 0) {
      folded.weights[slots[slot]] += sample.weights[i];
      continue;
    }
    slots[slot] = static_cast<int>(folded.size());
    hashes[slots[slot]] = hashes[i];
    folded.rows.push_back(sample.rows[i]);
    folded.weights.push_back(sample.weights[i]);
  }
  return folded;
}

}  // namespace detail

/// The consecutive rows from `first` to before `last`.
template <class Scalar>
Sample take_range(const WeightedTable<Scalar>& data, Index first, Index last,
                  const Runner& runner) {
  Sample sample{.rows = {}, .weights = {}, .whole = last - first == data.size()};
  for (Index row = first; row < last; ++row) {
    sample.rows.push_back(row);
    sample.weights.push_back(data.weight(row));
  }
  return detail::fold_repeats(data, sample, runner);
}

/// Every row if there are at most `count`; otherwise one draw from each of `count` equal stretches
/// of the cumulative weight, so that a sorted table is covered evenly. A row heavier than a stretch
/// takes up only one, and its draw weighs more instead.
template <class Scalar>
Sample draw_sample(const WeightedTable<Scalar>& data, Index count, Random random,
                   const Runner& runner) {
  if (data.size() <= count) return take_range(data, 0, data.size(), runner);
  double stretch = data.total_weight() / static_cast<double>(count);
  double length = data.total_weight();  // of all rows, with none longer than a stretch
  for (int round = 0; data.weighted() && round < 20; ++round) {
    double light = 0;
    Index heavy = 0;
    for (Index row = 0; row < data.size(); ++row) {
      if (data.weight(row) > stretch)
        ++heavy;
      else
        light += data.weight(row);
    }
    length = light + static_cast<double>(heavy) * stretch;
    const double shorter = light / static_cast<double>(std::max<Index>(count - heavy, 1));
    if (shorter > 0.9 * stretch || shorter == 0 || round == 19) break;
    stretch = shorter;
  }
  Sample sample{std::vector<Index>(count), std::vector<double>(count)};
  Index row = 0;
  double passed = std::min(data.weight(0), stretch);
  for (Index i = 0; i < count; ++i) {
    const double place =
        (static_cast<double>(i) + random.uniform()) * length / static_cast<double>(count);
    if (!data.weighted()) row = std::min(static_cast<Index>(place), data.size() - 1);
    while (data.weighted() && passed <= place && row + 1 < data.size())
      passed += std::min(data.weight(++row), stretch);
    sample.rows[i] = row;
    sample.weights[i] = std::max(1.0, data.weight(row) / stretch);
  }
  return detail::fold_repeats(data, sample, runner);
}

}  // namespace ilk::mixture
