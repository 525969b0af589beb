"""Small trees of every shape, in ONNX Runtime and walked by hand."""

import numpy as np
import pytest

from trialbook.exporting.description.graph import side_by_side
from trialbook.exporting.description.trees import Trees
from trialbook.exporting.onnx_file.graph import OnnxGraph

COLUMNS = ["a", "b"]


def random_tree(random, output):
    """It may be one leaf, or have a leaf on either side of its root."""
    children = [[-1, -1]]
    for _ in range(random.integers(4)):
        leaves = [node for node, (left, _) in enumerate(children) if left < 0]
        children[random.choice(leaves)] = [len(children), len(children) + 1]
        children += [[-1, -1], [-1, -1]]
    children = np.array(children)
    count = len(children)
    return Trees(
        roots=np.zeros(1, int),
        outputs=np.array([output]),
        feature=np.where(children[:, 0] < 0, -1, random.integers(len(COLUMNS), size=count)),
        threshold=random.integers(3, size=count).astype(float),
        children=children,
        gap_goes_left=random.random(count) < 0.5,
        value=random.integers(1, 1000, size=count).astype(float),
    )


def walked(tree, row):
    node = 0
    while tree.feature[node] >= 0:
        value = row[tree.feature[node]]
        goes_left = tree.gap_goes_left[node] if np.isnan(value) else value <= tree.threshold[node]
        node = tree.children[node, int(not goes_left)]
    return tree.value[node]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("outputs", [1, 3])
def test_trees_of_any_shape_add_up_to_their_leaves(runtimes, dtype, outputs):
    random = np.random.default_rng(0)
    values = [0, 1, 2, 3, np.nan]
    rows = np.array([[a, b] for a in values for b in values])
    for _ in range(60):
        parts = [random_tree(random, at % outputs) for at in range(outputs + random.integers(4))]
        expected = np.zeros((len(rows), outputs))
        for tree in parts:
            expected[:, tree.outputs[0]] += [walked(tree, row) for row in rows]

        graph = OnnxGraph()
        x = side_by_side([graph.input(name, "number").reshaped(1) for name in COLUMNS])
        summed = graph.through_trees(Trees.joined(parts), x.astype(dtype), len(COLUMNS))
        content = graph.as_model({"sums": (summed, [outputs])}, {}).SerializeToString()
        inputs = dict(zip(COLUMNS, rows.T.copy(), strict=True))
        for run in runtimes:
            np.testing.assert_array_equal(run(content, inputs)["sums"], expected)
