import math
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ilk.apps import cells

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def write(path, rows):
    np.savetxt(path, rows, fmt="%.17g")
    return path


def test_a_fork_worked_by_hand(tmp_path):
    rows = [
        (1, 1, 0, 0, 0, 3, -1),
        (2, 3, 0, 4, 0, 1, 1),
        (3, 3, 3, 4, 0, 1, 2),
        (4, 3, 3, 4, 0, 0.5, 3),  # the fork's point again
        (5, 3, 3, 8, 0, 0.5, 4),
        (6, 2, 7, 4, 0, 1, 3),
        (7, 2, 7, 0, 0, 0.25, 6),
    ]
    found = cells.measure(write(tmp_path / "y.swc", rows))
    stem = found.segments.set_index("segment").loc[3]
    assert (stem.length, stem.contraction, stem.children, stem.tips) == (7, 5 / 7, 2, 2)
    assert (stem.local_angle, stem.remote_angle) == pytest.approx((90, 135))
    assert (stem.daughter_ratio, stem.partition_asymmetry) == (2, 0)
    assert found.segments.taper.tolist() == [0, 0, 0.75]
    cell = found.cells.loc["y"]
    assert (cell.total_length, cell.axon_length, cell.max_path_distance) == (19, 8, 15)
    assert (cell.width, cell.height, cell.depth, cell.minor_spread) == (7, 8, 0, 0)
    assert (cell.mean_tip_path_distance, cell.mean_terminal_length, cell.sholl_peak) == (13, 6, 2)
    assert cell.mean_diameter == pytest.approx((11 * 2 + 4 * 1 + 4 * 0.5) / 19)
    assert cell.total_surface == pytest.approx(np.pi * (22 + 4 + 1.25 * math.hypot(4, 0.75)))
    assert cell.total_volume == pytest.approx(np.pi * (11 + 1 + 4 / 3 * 1.3125))


def test_the_moments_of_a_straight_process_however_it_is_sampled(tmp_path):
    for stops in ([12], [1, 2, 7, 12]):
        rows = [
            (i + 1, 3 if i else 1, 0.6 * s, 0, 0.8 * s, 1, i or -1)
            for i, s in enumerate([0, *stops])
        ]
        cell = cells.measure(write(tmp_path / "line.swc", rows)).cells.iloc[0]
        assert (cell.major_spread, cell.middle_spread) == (pytest.approx(12**0.5), 0)
        assert cell.polarity == pytest.approx(0.75**0.5)


def plain_segments(parents, points):
    """Each segment by its last node, from a recursive walk. Node 0 is the soma."""
    children = [[c for c, p in enumerate(parents) if p == node] for node in range(len(parents))]
    found = {}

    def walk(node, order, path, branch):
        length = math.dist(points[node], points[parents[node]])
        while len(children[node]) == 1:
            (node,) = children[node]
            length += math.dist(points[node], points[parents[node]])
        below = [walk(child, order + 1, path + length, branch) for child in children[node]]
        tips, orders = [s["tips"] for s in below], [s["strahler_order"] for s in below]
        asymmetry = abs(tips[0] - tips[1]) / max(sum(tips) - 2, 1) if len(tips) == 2 else math.nan
        found[node] = {
            "branch": branch,
            "length": length,
            "order": order,
            "path_distance": path + length,
            "euclidean_distance": math.dist(points[node], points[0]),
            "children": len(below),
            "tips": sum(tips) or 1,
            "strahler_order": max(orders) + (orders.count(max(orders)) > 1) if below else 1,
            "partition_asymmetry": asymmetry,
        }
        return found[node]

    for stem in children[0]:
        walk(stem, 0, 0.0, stem)
    return pd.DataFrame(found).T.sort_index()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=40), st.integers(0, 99))
def test_any_tree_in_any_order_matches_a_recursive_walk(tmp_path_factory, steps_back, seed):
    random = np.random.default_rng(seed)
    parents = [-1, *(max(0, node - back) for node, back in enumerate(steps_back, start=1))]
    points = random.integers(0, 3, (len(parents), 3))  # so that some coincide
    rows = [(i, 3 if i else 1, *points[i], 1, parent) for i, parent in enumerate(parents)]
    found = cells.measure(write(tmp_path_factory.mktemp("t") / "t.swc", random.permutation(rows)))
    expected = plain_segments(parents, points)
    segments = found.segments.set_index("segment").sort_index()
    np.testing.assert_array_equal(segments.index, expected.index)
    np.testing.assert_allclose(segments[expected.columns], expected)
    by_branch = expected.groupby("branch")
    branches = found.branches.sort_values("branch")
    np.testing.assert_allclose(branches.length, by_branch.length.sum())
    np.testing.assert_allclose(branches.max_path_distance, by_branch.path_distance.max())
    np.testing.assert_allclose(branches.max_order, by_branch.order.max())
    paths = found.compartments.set_index("node").path_distance
    above = paths.reindex(found.compartments.parent, fill_value=0).to_numpy()
    np.testing.assert_allclose(paths - above, found.compartments.length, atol=1e-12)


def test_a_very_deep_tree(tmp_path):
    spine = np.arange(1, 20_001)
    rows = [(1, 1, 1, 0, 0, 1, -1), *((i, 3, i, 0, 0, 1, i - 1) for i in spine[1:])]
    rows += [(20_000 + i, 3, i, 1, 0, 1, i) for i in spine[1:]]
    cell = cells.measure(write(tmp_path / "comb.swc", rows[::-1])).cells.iloc[0]
    assert (cell.max_order, cell.strahler_order, cell.max_path_distance) == (19_998, 2, 20_000)


def test_a_cell_is_measured_alike_alone_among_others_and_turned(tmp_path, monkeypatch):
    monkeypatch.setattr("ilk.apps.cells.morphology._NODES_IN_A_BATCH", 700)
    paths = cells.simulate_traces(tmp_path, 8, random_state=0)
    together, alone = cells.measure(paths), cells.measure(paths[5])
    for level in ("compartments", "segments", "branches"):
        rows = getattr(together, level).query("cell == 'cell_5'").drop(columns="cell")
        np.testing.assert_allclose(
            rows.astype(float), getattr(alone, level).iloc[:, 1:].astype(float)
        )
    rows = np.loadtxt(paths[5])
    rows[:, 2:5] = rows[:, 2:5] @ np.linalg.qr(np.random.default_rng(0).random((3, 3)))[0] + 2e4
    turned = cells.measure(write(tmp_path / "turned.swc", rows)).cells
    shape = turned.columns.drop(["width", "height", "depth"])
    np.testing.assert_allclose(turned[shape].iloc[0], together.cells[shape].iloc[5])


def test_the_docs_define_every_measure(tmp_path):
    named = set(re.findall(r"`(\w+)`", (Path(__file__).parents[4] / "docs/cells.md").read_text()))
    found = cells.measure(cells.simulate_traces(tmp_path, 1, random_state=0))
    assert {name for level in vars(found).values() for name in level} <= named


def assert_agrees_with_neurom(path):
    """NeuroM leaves out the compartment from the soma to each stem, and works in float32."""
    neurom = pytest.importorskip("neurom")
    found, theirs = cells.measure(path), neurom.load_morphology(path)
    beyond = found.compartments.query("parent != 1")
    for name, feature in {"length": "lengths", "surface": "areas", "volume": "volumes"}.items():
        assert beyond[name].sum() == pytest.approx(
            sum(neurom.get(f"segment_{feature}", theirs)), 1e-3
        )
    inner = found.segments.query("order > 0")
    sections = [s for s in neurom.iter_sections(theirs) if s.parent is not None]
    pairs = [
        (found.segments.order, neurom.get("section_branch_orders", theirs)),
        (found.segments.strahler_order, neurom.get("section_strahler_orders", theirs)),
        (found.segments.euclidean_distance, neurom.get("section_radial_distances", theirs)),
        (found.segments.local_angle, np.degrees(neurom.get("local_bifurcation_angles", theirs))),
        (found.segments.remote_angle, np.degrees(neurom.get("remote_bifurcation_angles", theirs))),
        (inner.length, [section.length for section in sections]),
        (found.cells.soma_radius, [theirs.soma.radius]),
        (found.cells.tips, [neurom.get("number_of_leaves", theirs)]),
        (found.cells.forks, [neurom.get("number_of_forking_points", theirs)]),
        (found.cells.stems, [neurom.get("number_of_neurites", theirs)]),
    ]
    for ours, expected in pairs:
        np.testing.assert_allclose(np.sort(ours.dropna()), np.sort(expected), rtol=1e-3, atol=0.02)


def test_simulated_traces_agree_with_neurom(tmp_path):
    for path in cells.simulate_traces(tmp_path, 3, random_state=1):
        assert_agrees_with_neurom(path)


@pytest.mark.skipif("ILK_DATA" not in os.environ, reason="needs ILK_DATA")
def test_real_traces_agree_with_neurom(tmp_path):
    nodes = pd.read_csv(Path(os.environ["ILK_DATA"], "cells", "microglia_swc_nodes.csv.gz"))
    for _, rows in nodes[nodes.cell % 6 == 0].groupby("cell"):
        # NeuroM ends a section where the type changes, and float32 needs a near origin.
        rows = rows.assign(type=np.where(rows.type == 1, 1, 3)).drop(columns="cell")
        rows[["x", "y", "z"]] -= rows[["x", "y", "z"]].iloc[0]
        assert_agrees_with_neurom(write(tmp_path / "real.swc", rows))
