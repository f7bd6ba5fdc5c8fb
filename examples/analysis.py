"""A complete analysis: from an observation file to a paper's table and figures.

Usage: python examples/analysis.py DIRECTORY [--observations obs.csv] [--members 2400]
"""

import argparse
from pathlib import Path

import eos_tov as et


def run_analysis(directory: Path, observations: Path, members: int = 2400) -> et.Report:
    data = et.with_theory(et.load_observations(observations), pqcd=True)
    options: dict = {"method": "posterior", "members": members, "interval": 90}

    # The main fit, with what each source contributes; then another prior, to test its robustness.
    fits = {
        "Smooth": et.fit(data, prior="smooth", leave_one_out=True, **options),
        "Polytropes": et.fit(data, prior="polytrope", **options),
        "Prior": et.fit(data, prior="smooth", prior_only=True, **options),
    }
    for name, result in fits.items():
        result.save(directory / f"{name.lower()}.h5")  # et.load_result opens it again

    # The fits share their data, so the difference of their ln Z is a Bayes factor.
    report = et.report(fits, masses=[1.4, 2.0], densities=[2, 4])
    report.save(directory / "table.tex", directory / "table.csv")
    fits["Smooth"].to_dataframe(["radius_2"]).to_csv(directory / "samples.csv", index=False)

    results, labels = list(fits.values()), list(fits)
    bands = et.plot_fits(results, labels, panels=["mass-radius", "pressure"], eos=["SLy"])
    bands.savefig(directory / "bands.pdf")
    quantities = ["radius_1p4", "max_mass", "peak_sound_speed_squared"]
    et.plot_corner(results[:2], labels[:2], quantities=quantities).savefig(directory / "corner.pdf")
    return report


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a new directory for the results")
    parser.add_argument("--observations", type=Path, default=Path(__file__).with_name("obs.csv"))
    parser.add_argument("--members", type=int, default=2400)
    arguments = parser.parse_args()
    if arguments.directory.exists():
        parser.error(f"{arguments.directory} exists. Name a new directory.")
    print(run_analysis(**vars(arguments)))
