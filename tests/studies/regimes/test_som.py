import numpy as np
import pandas as pd
import pytest
from minisom import MiniSom

from eruptcast.studies.regimes.clusters import merge_interleaved_clusters, vote
from eruptcast.studies.regimes.som import EPOCHS, fit_som, map_errors
from eruptcast.studies.regimes.space import FeatureSpace, persistence


def test_errors_are_minisoms_and_the_map_is_as_good():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 6)) + 3 * rng.normal(size=(4, 6))[rng.integers(4, size=300)]
    neurons, peer = fit_som(points, 5), MiniSom(5, 5, 6, sigma=2.5, random_seed=0)
    peer.pca_weights_init(points)
    peer.train_batch_offline(points, EPOCHS)
    quantisation, topographic = map_errors(points, neurons)
    assert quantisation <= 1.05 * peer.quantization_error(points)
    peer.get_weights()[:] = neurons.reshape(5, 5, 6)
    assert (quantisation, topographic) == pytest.approx(
        (peer.quantization_error(points), peer.topographic_error(points))
    )


def test_a_map_unfolds_over_a_sheet():
    points = np.random.default_rng(0).uniform(size=(2000, 2))
    quantisation, topographic = map_errors(points, fit_som(points, 5))
    assert quantisation < 0.1
    assert topographic < 0.02


@pytest.mark.parametrize(
    ("davies_bouldin", "silhouette", "lasting", "chosen"),
    [
        ([1, 0, 1, 1], [0, 0, 0, 1], [3, 3, 3, 3], 1),
        ([0, 1, 1, 1], [0, 0, 1, 0], [3, 3, 3, 3], 2),
        ([0, 1, 2, 0.5], [1, 0, 0, 0.5], [2, 3, 3, 3], 3),
    ],
    ids=["majority", "no majority", "a k that loses a state"],
)
def test_the_vote(davies_bouldin, silhouette, lasting, chosen):
    scores = {"inertia": [10, 3, 2, 1], "davies_bouldin": davies_bouldin, "silhouette": silhouette, "lasting": lasting}
    assert vote(pd.DataFrame(scores)) == chosen


def test_clusters_that_alternate_are_joined_and_those_that_last_are_not():
    labels = np.repeat([0, 2, 0, 2], 60) + np.random.default_rng(0).integers(2, size=240)
    assert merge_interleaved_clusters(labels, np.arange(240), 10, 0.35).tolist() == [0, 0, 2, 2]
    assert merge_interleaved_clusters(labels, np.arange(240), 10, 0).tolist() == [0, 1, 2, 3]


def test_only_lasting_features_get_weight():
    rng, slots = np.random.default_rng(0), np.arange(200)
    state, daily, noise = slots // 50 % 2, slots % 2, np.zeros(200)
    values = np.column_stack([state, state, daily, noise]) + rng.normal(0, 0.1, (200, 4))
    columns = ["a__mean", "a__median", "a__maximum", "a__minimum", "a__length"]
    space = FeatureSpace.fit(np.column_stack([values, np.ones(200)]), columns, slots, 10)
    assert dict(zip(space.columns, np.sign(space.weights), strict=True)) == dict(
        zip(columns, [1, 1, 0, 0], strict=False)
    )
    assert persistence(values, slots, 10)[0][2:] == pytest.approx([0, 0], abs=0.05)
