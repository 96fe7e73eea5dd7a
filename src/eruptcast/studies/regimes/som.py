"""A batch self-organising map (Kohonen) on a square lattice, as a few matrix products an epoch."""

import numpy as np
import scipy

EPOCHS = 30
_LAST_RADIUS = 0.5


def lattice(side: int) -> np.ndarray:
    """The row and column of each neuron."""
    return np.indices((side, side)).reshape(2, -1).T


def fit_som(points: np.ndarray, side: int) -> np.ndarray:
    """Neurons by features. They start on the first two principal components, and the neighbourhood is Gaussian."""
    mean = points.mean(axis=0)
    centred, places = points - mean, lattice(side)
    plane = _principal_plane(centred)
    neurons = (2 * places / (side - 1) - 1)[:, : len(plane)] @ plane
    apart = scipy.spatial.distance.cdist(places, places, "sqeuclidean")
    for radius in np.geomspace(side / 2, _LAST_RADIUS, EPOCHS):
        winners = (centred @ neurons.T - (neurons**2).sum(axis=1) / 2).argmax(axis=1)
        pull = np.exp(-apart / (2 * radius**2))[:, winners]
        total = pull.sum(axis=1, keepdims=True)
        np.divide(pull @ centred, total, out=neurons, where=total > 0)
    return neurons + mean


def nearest(points: np.ndarray, neurons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's neuron and its distance from it. No BLAS is used, so neither depends on the other points."""
    distances = scipy.spatial.distance.cdist(points, neurons)
    return distances.argmin(axis=1), distances.min(axis=1)


def map_errors(points: np.ndarray, neurons: np.ndarray) -> tuple[float, float]:
    """The quantisation error, and the share of points whose two nearest neurons are not neighbours."""
    distances = scipy.spatial.distance.cdist(points, neurons)
    first, second = lattice(round(len(neurons) ** 0.5))[distances.argsort(axis=1)[:, :2].T]
    return float(distances.min(axis=1).mean()), float((np.abs(first - second).max(axis=1) > 1).mean())


def _principal_plane(centred: np.ndarray) -> np.ndarray:
    """The first two components, each as long as its standard deviation."""
    from sklearn.utils.extmath import randomized_svd

    _, sizes, directions = randomized_svd(centred, min(2, *centred.shape), random_state=0)
    return directions * sizes[:, None] / np.sqrt(len(centred))
