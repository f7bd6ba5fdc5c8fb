"""The loss curve of an emulator's training."""

from typing import Any

from matplotlib.figure import Figure

from eos_tov.defaults import PAPER_ARCHITECTURES
from eos_tov.errors import require
from eos_tov.plots.style import COLORS, JournalFigure, apply_style


def plot_training(record: dict[str, Any]) -> Figure:
    """From an emulator's `record`. Neither curve includes the penalty on the weights."""
    require("history" in record, "this emulator holds no loss curve. Train it again to get one.")
    history, name = record["history"], record["architecture"]
    with apply_style():
        figure = JournalFigure(figsize=(5.5, 3.8), layout="constrained")
        axes = figure.subplots()
        axes.plot(history["epoch"], history["training"], ".-", color=COLORS[0], label="training")
        axes.plot(history["epoch"], history["held_out"], ".--", color=COLORS[1], label="held out")
        axes.set(
            xlabel="Epoch",
            ylabel="MSE of scaled M and R"
            if name in PAPER_ARCHITECTURES
            else "Weighted relative error",
            yscale="log",
            title=f"{name}, {record['dataset']['grid_points']} points, {record['seconds']:.0f} s",
        )
        axes.legend()
    return figure
