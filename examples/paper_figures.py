"""Redraws the equivalents of Figures 2 to 12 of Soma et al. (2022).

Usage: python examples/paper_figures.py DIRECTORY [--members 500] [--steps N] [--method paper]
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import eos_tov as et
from eos_tov import EquationOfState, FitResult, Observations

CRUST_COLORS = {"PS": "tab:red", "SLy": "tab:blue", "DD2": "tab:green"}
NOISE_COLORS = {0.1: "tab:orange", 0.05: "tab:blue"}
GRID = et.load_emulator("wavenet").density
STAR_AXES = {
    "xlabel": "Radius (km)",
    "ylabel": r"Mass ($M_\odot$)",
    "xlim": (9, 17),
    "ylim": (0.5, 3.2),
}
MATTER_AXES = {
    "xlabel": r"Baryon density (fm$^{-3}$)",
    "ylabel": r"Pressure (MeV fm$^{-3}$)",
    "yscale": "log",
}


def create_panels(*kinds: dict[str, Any]) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(5 * len(kinds), 4), layout="constrained")
    return figure, [
        figure.add_subplot(1, len(kinds), i + 1, **kind) for i, kind in enumerate(kinds)
    ]


def draw_kept_eos(count: int, **options: Any) -> EquationOfState:
    """Draws of the paper's prior that reach 1.9 Msun."""
    eos = et.draw_eos("paper", 10 * count, **options)
    return eos[np.nanmax(et.solve_stars(eos, GRID).mass, axis=1) >= 1.9][:count]


def plot_stars(axes: Axes, eos: EquationOfState, *style: str, **options: Any) -> None:
    stars = et.solve_stars(eos, np.geomspace(GRID[0], GRID[-1], 200))
    axes.plot(stars.radius.T, stars.mass.T, *style, **options)


def plot_training_set() -> dict[int, Figure]:
    """Figures 2 and 3."""
    (second, (matter,)), (third, (stars,)) = create_panels(MATTER_AXES), create_panels(STAR_AXES)
    density = np.geomspace(0.02, GRID[-1], 200)
    for seed, (crust, color) in enumerate(CRUST_COLORS.items()):
        eos = draw_kept_eos(25, crust=crust, seed=seed)
        lines = matter.plot(density, eos.pressure(density).T, color=color, linewidth=0.5)
        lines[0].set_label(crust)
        plot_stars(stars, eos, color=color, linewidth=0.5)
    stars.plot([9, 17], np.array([9, 17]) / (2.82 * 1.4766), color="0.5", label="causal limit")
    return {2: second, 3: third}


def plot_emulator_check() -> dict[int, Figure]:
    """Figure 4."""
    figure, (axes,) = create_panels(STAR_AXES)
    unseen, emulator = draw_kept_eos(5, seed=99), et.load_emulator("wavenet")
    for eos in [*(unseen[i] for i in range(5)), et.load_eos("SFHo"), et.load_eos("BHBLphi")]:
        predicted = emulator.predict(eos.pressure(GRID))
        plot_stars(axes, eos, "k--", linewidth=0.8)
        axes.plot(predicted.radius[0], predicted.mass[0], ".", label=eos.name or None)
    return {4: figure}


def build_observations(truth: EquationOfState, error: float) -> Observations:
    """As in the paper, the points lie on the true curve, and only their resamples scatter."""
    rows = et.mock(truth, noise=0, even=True).rows
    errors = (error * np.array([(row.mass, row.radius) for row in rows])).tolist()
    return Observations(
        tuple(
            row._replace(
                mass_err_minus=dm, mass_err_plus=dm, radius_err_minus=dr, radius_err_plus=dr
            )
            for row, (dm, dr) in zip(rows, errors, strict=True)
        )
    )


def plot_reconstruction(
    stars: Axes, matter: Axes, truth: EquationOfState, result: FitResult, noise: float
) -> None:
    """The mean of the members, and two standard deviations unless the data are exact."""
    color, label, band = NOISE_COLORS.get(noise, "tab:red"), f"{noise:.0%} errors", noise > 0
    members = result.members if len(result.members.status) > 1 else result.all_members
    is_populated = np.isfinite(members.radius).mean(axis=0) > 0.5
    radius, mass = members.radius[:, is_populated], result.mass[is_populated]
    mean, half_width = np.nanmean(radius, axis=0), 2 * np.nanstd(radius, axis=0)
    stars.plot(mean, mass, "--", color=color, label=label)
    stars.fill_betweenx(
        mass, mean - half_width, mean + half_width, color=color, alpha=0.3 * band, lw=0
    )
    mean, half_width = members.pressure.mean(axis=0), 2 * members.pressure.std(axis=0)
    matter.plot(result.density, mean, "--", color=color, label=label)
    matter.fill_between(
        result.density, mean - half_width, mean + half_width, color=color, alpha=0.3 * band, lw=0
    )
    plot_stars(stars, truth, "k", linewidth=1)
    matter.plot(GRID, truth.pressure(GRID), "k", linewidth=1)
    matter.set_xlim(GRID[0], GRID[-1])


def plot_exact_reconstruction(
    stars: Axes, matter: Axes, truth: EquationOfState, result: FitResult
) -> None:
    plot_reconstruction(stars, matter, truth, result, 0)
    family, rows = et.solve_family(truth), result.observations.rows
    masses = np.minimum([row.mass for row in rows], family.max_mass)
    centers = [family.at_mass(mass, twin=0).central_density for mass in masses]
    stars.plot(np.array([row.radius for row in rows]), masses, "k.", label=truth.name or "truth")
    matter.plot(centers, truth.pressure(centers), "k.")


def plot_reconstructions(members: int, **options: Any) -> dict[int, Figure]:
    """Figures 5 to 12."""
    drawn = draw_kept_eos(40, seed=7)
    drawn = drawn[~np.isfinite(drawn.causal_limit)]
    truths = [drawn[0], drawn[1], et.load_eos("SFHo"), et.load_eos("BHBLphi")]
    exact = et.fit_batch(
        [build_observations(x, 0.002) for x in truths], range(4), members=20, **options
    )
    cases = [(test, noise) for test in (0, 1) for noise in NOISE_COLORS]
    data = [build_observations(truths[test], noise) for test, noise in cases]
    noisy = dict(zip(cases, et.fit_batch(data, range(4), members=members, **options), strict=True))

    layouts = {
        n: create_panels(*[STAR_AXES if n % 2 else MATTER_AXES] * (1 if n in (7, 8) else 2))
        for n in range(5, 11)
    }
    layouts |= {n: create_panels(MATTER_AXES, STAR_AXES) for n in (11, 12)}
    axes = {number: pair[1] for number, pair in layouts.items()}
    for test in (0, 1):
        plot_exact_reconstruction(axes[5][test], axes[6][test], truths[test], exact[test])
        plot_exact_reconstruction(
            axes[11 + test][1], axes[11 + test][0], truths[2 + test], exact[2 + test]
        )
    for (test, noise), result in noisy.items():
        plot_reconstruction(axes[9][test], axes[10][test], truths[test], result, noise)
    points = np.array([(row.radius, row.mass) for row in noisy[0, 0.1].observations.rows])
    resamples = points * np.random.default_rng(0).normal(1, 0.1, (members, *points.shape))
    axes[7][0].plot(*resamples.reshape(-1, 2).T, ".", markersize=1, alpha=0.3, zorder=0)
    plot_reconstruction(axes[7][0], axes[8][0], truths[0], noisy[0, 0.1], 0.1)
    return {number: pair[0] for number, pair in layouts.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a new directory for the figures")
    parser.add_argument("--members", type=int, default=500)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--method", default="paper")
    settings = vars(parser.parse_args())
    output_directory = settings.pop("directory")
    if output_directory.exists():
        parser.error(f"{output_directory} exists. Name a new directory.")
    figures = plot_training_set() | plot_emulator_check() | plot_reconstructions(**settings)
    output_directory.mkdir(parents=True)
    for number, figure in figures.items():
        figure.axes[0].legend(fontsize=8)
        figure.savefig(output_directory / f"figure-{number:02d}.png", dpi=150)
