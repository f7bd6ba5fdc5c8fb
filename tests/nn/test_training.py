import shutil
from itertools import islice

import numpy as np
import pytest

import eos_tov as et
from eos_tov.nn import stream, trainer
from eos_tov.nn.scaling import Examples
from eos_tov.plots.training import plot_training

SETTINGS = {"architecture": "fcn", "epochs": 25, "seed": 1}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "paper.h5"
    et.build_dataset(path, 3000, prior="paper")
    return path


@pytest.fixture(scope="module", autouse=True)
def small_block_cache():
    """Eight blocks, of which one is cached."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "BLOCK_STARS", 8192)
        patch.setattr(stream, "CACHED_BLOCKS", 1)
        yield


@pytest.fixture(scope="module")
def trained(dataset):
    return et.train(dataset, dataset.with_name("fcn.keras"), **SETTINGS)


def test_the_reported_errors_follow_their_definitions(dataset, trained):
    record = trained.record
    data = et.load_dataset(dataset, slice(record["training_rows"], None))
    actual = et.load_emulator(dataset.with_name("fcn.keras")).predict(data.pressure)
    true = np.concatenate([data.mass / 4, data.radius / 30], dtype=float)
    squares = (np.concatenate([actual.mass / 4, actual.radius / 30]) - true) ** 2
    errors, evaluated = record["held_out_errors"], data.stable & (data.mass > 1)
    assert errors["mse"] == pytest.approx(np.nanmean(squares), rel=1e-4)
    assert 1 - errors["r_squared"] == pytest.approx(errors["mse"] / np.nanvar(true), rel=1e-4)
    rms = np.sqrt(np.mean((actual.radius - data.radius)[evaluated] ** 2))
    assert errors["radius_rms_km"] == pytest.approx(rms) and rms < 0.7


def test_the_loss_is_plotted(dataset, trained):
    assert dataset.with_name("fcn-loss.png").stat().st_size > 10_000
    training, held_out = plot_training(trained.record).axes[0].lines
    assert training.get_xdata()[-1] == 25
    assert held_out.get_ydata()[-1] == pytest.approx(
        trained.record["held_out_errors"]["mse"], rel=0.1
    )


def test_an_interrupted_training_resumes_to_the_same_weights(
    dataset, trained, tmp_path, monkeypatch
):
    out, checkpoint, reports = tmp_path / "e.keras", tmp_path / "e.keras.checkpoint", []

    def interrupt(stage, process, total):
        if stage == "Training" and process > 0.4 * total:
            monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        if stage == "Training" and process > 0.41 * total:
            assert checkpoint.exists()  # as a kill would find it
            monkeypatch.undo()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        et.train(dataset, out, **SETTINGS, progress=interrupt)
    assert list(tmp_path.iterdir()) == [checkpoint]
    with pytest.raises(et.InputError, match="`resume=True`"):
        et.train(dataset, out, **SETTINGS)
    with pytest.raises(et.InputError, match=r"seed 1 \(now 2\)"):
        et.train(dataset, out, **SETTINGS | {"seed": 2}, resume=True)
    et.build_dataset(tmp_path / "other.h5", 3000, prior="paper", seed=5)
    with pytest.raises(et.InputError, match=r"dataset seed 0 \(now 5\)"):
        et.train(tmp_path / "other.h5", out, **SETTINGS, resume=True)

    resumed = et.train(dataset, out, **SETTINGS, resume=True, progress=lambda *x: reports.append(x))
    assert min(process for stage, process, _ in reports if stage == "Training") > 400
    for actual, expected in zip(resumed.network.weights, trained.network.weights, strict=True):
        np.testing.assert_array_equal(actual, expected)
    assert resumed.record["history"] == trained.record["history"] and not checkpoint.exists()
    repeated = et.train(dataset, out, **SETTINGS, resume=True)
    assert repeated.record["seconds"] == resumed.record["seconds"]


def test_an_epoch_visits_each_training_row_once_and_reads_only_blocks(dataset):
    class DrawIndexScaling:
        def build_examples(self, data):
            assert len(data.draw) <= 256
            return Examples(*[data.draw] * 3)

    rows = stream.BatchStream(dataset, rows=2000, points=32, batch=50)
    batches = [batch.inputs for batch in islice(rows.iterate_batches(DrawIndexScaling(), 0, 0), 80)]
    for epoch in (batches[:40], batches[40:]):
        np.testing.assert_array_equal(np.sort(epoch, None), et.load_dataset(dataset).draw[:2000])
    assert not np.array_equal(batches[:40], batches[40:])
    np.testing.assert_array_equal(
        next(rows.iterate_batches(DrawIndexScaling(), 0, 47)).inputs, batches[47]
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"architecture": "gru"}, "fcn, cnn, lstm, wavenet"),
        ({"minutes": 0}, "above 0"),
        ({"minutes": float("nan")}, "above 0"),
        ({"architecture": "lstm"}, "`grid_points`"),
    ],
)
def test_invalid_settings_raise(tmp_path, options, cause):
    et.build_dataset(tmp_path / "d.h5", 200, grid_points=16)
    with pytest.raises(et.InputError, match=cause):
        et.train(tmp_path / "d.h5", tmp_path / "e.keras", **options)


def test_foreign_checkpoint_file_raises(dataset, tmp_path):
    shutil.copy(dataset, tmp_path / "e.keras.checkpoint")
    with pytest.raises(et.InputError, match="not an eos-tov checkpoint"):
        et.train(dataset, tmp_path / "e.keras", resume=True)
