"""Cell types from shape: from SWC traces, or a table of measures, to types and their pictures."""

from ilk.apps.cells.axes import Standardizer
from ilk.apps.cells.cell_types import CellTypes
from ilk.apps.cells.finding import find_types
from ilk.apps.cells.morphology import Morphology, measure
from ilk.apps.cells.simulate import simulate_traces
from ilk.apps.cells.splits import Split
from ilk.apps.cells.typology import Typology

# Split, Standardizer and Typology are the parts of a CellTypes, which a model file must name.
__all__ = [
    "CellTypes",
    "Morphology",
    "Split",
    "Standardizer",
    "Typology",
    "find_types",
    "measure",
    "simulate_traces",
]
