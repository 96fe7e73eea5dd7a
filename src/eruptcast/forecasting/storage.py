"""A forest as plain arrays. No pickle: only a user's own scikit-learn members need more, and they use skops."""

from pathlib import Path

import numpy as np

from eruptcast.errors import UserError
from eruptcast.forecasting.consensus.forest import Forest
from eruptcast.forecasting.consensus.members import Estimator, Member, Tree

FORMAT_VERSION = 1
_TREE_PARTS = ("split_on", "threshold", "vote")


def check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise UserError(
            f"The model is stored in format {version}, and this eruptcast reads up to {FORMAT_VERSION}. Upgrade it."
        )


def save_forest(forest: Forest, folder: Path) -> None:
    arrays = {
        "columns": np.array(forest.columns, dtype=str),
        "selected": np.array(list(forest.selected), dtype=str),
        "selected_counts": np.array(list(forest.selected.values())),
    }
    trees = [member for member in forest.members if isinstance(member, Tree)]
    if trees:
        arrays["tree_sizes"] = np.array([len(tree.vote) for tree in trees])
        arrays |= {part: np.concatenate([getattr(tree, part) for tree in trees]) for part in _TREE_PARTS}
    else:
        import skops.io

        skops.io.dump([vars(member) for member in forest.members], folder / "members.skops")
    np.savez_compressed(folder / "forest.npz", allow_pickle=False, **arrays)


def load_forest(folder: Path) -> Forest | None:
    if not (folder / "forest.npz").exists():
        return None
    members: list[Member]
    with np.load(folder / "forest.npz", allow_pickle=False) as arrays:
        if "tree_sizes" in arrays:
            cuts = arrays["tree_sizes"].cumsum()[:-1]
            members = [
                Tree(*parts) for parts in zip(*(np.split(arrays[part], cuts) for part in _TREE_PARTS), strict=True)
            ]
        else:
            import skops.io

            file = folder / "members.skops"
            # A registered model carries code that runs on loading, so its types deserve the same trust.
            members = [Estimator(**parts) for parts in skops.io.load(file, skops.io.get_untrusted_types(file=file))]
        selected = dict(zip(arrays["selected"].tolist(), arrays["selected_counts"].tolist(), strict=True))
        return Forest(tuple(arrays["columns"].tolist()), tuple(members), selected)
