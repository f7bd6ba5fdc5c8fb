"""Training batches from a dataset of any size, read a block of rows at a time."""

from collections.abc import Iterator
from itertools import count, pairwise

import numpy as np

from eos_tov.datasets.file import Dataset, load_dataset
from eos_tov.io.atomic import PathLike
from eos_tov.nn.prediction import Scaling
from eos_tov.nn.scaling import DataRange, Examples, compute_features, compute_log_pressure
from eos_tov.progress import Progress

BLOCK_STARS = 2**20
CACHED_BLOCKS = 20  # about 500 MB of examples stay in memory; the rest are reread each epoch
_RADIUS_ROUNDING = 5.0  # km


class BatchStream:
    """The first `rows` rows of a dataset. They are independent draws, so any block is unbiased."""

    def __init__(self, path: PathLike, rows: int, points: int, batch: int) -> None:
        blocks = -(-rows * points // BLOCK_STARS)
        edges = [rows * block // blocks for block in range(blocks + 1)]
        self.path, self.blocks = path, [slice(*pair) for pair in pairwise(edges)]
        self.batch = min(batch, rows // blocks)
        self.steps_per_block = rows // blocks // self.batch
        self.steps_per_epoch = blocks * self.steps_per_block

    def read_block(self, block: int) -> Dataset:
        return load_dataset(self.path, self.blocks[block])

    def compute_data_range(self, progress: Progress) -> DataRange:
        low, high, radius = np.float32(np.inf), np.float32(-np.inf), 0.0
        for block in range(len(self.blocks)):
            data = self.read_block(block)
            features = compute_features(compute_log_pressure(data)).numpy()
            low, high = np.minimum(low, features.min(0)), np.maximum(high, features.max(0))
            radius = np.nanmax(data.radius, initial=radius)
            progress("Reading", block + 1, len(self.blocks))
        bound = _RADIUS_ROUNDING * np.ceil(radius / _RADIUS_ROUNDING)
        return DataRange(np.asarray(low - 1e-3), np.asarray(high + 1e-3), bound)

    def iterate_batches(self, scaling: Scaling, seed: int, start: int) -> Iterator[Examples]:
        """Yield forever, from step `start`. A batch depends only on the seed and the step."""
        cached: dict[int, Examples] = {}
        first_visit, skipped = divmod(start, self.steps_per_block)
        for visit in count(first_visit):
            epoch, index = divmod(visit, len(self.blocks))
            block = np.random.default_rng([seed, epoch, 0]).permutation(len(self.blocks))[index]
            examples = cached.get(block) or scaling.build_examples(self.read_block(block))
            if len(cached) < CACHED_BLOCKS:
                cached[block] = examples
            order = np.random.default_rng([seed, epoch, 1 + index]).permutation(len(examples[0]))
            for step in range(skipped, self.steps_per_block):
                rows = order[step * self.batch : (step + 1) * self.batch]
                yield Examples(*(column[rows] for column in examples))
            skipped = 0
