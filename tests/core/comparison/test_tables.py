"""A directory or an archive of tables as a prior."""

import csv
import gzip
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
from scipy.special import logsumexp

import eos_tov as et
from eos_tov.tables import collection

COUNT = 120
WEAK = et.Observations([et.Observation("star", 1.4, 0.2, 0.2, 12.0, 2.0, 2.0)])
STRONG = et.Observations([et.Observation("star", 1.9, 0.02, 0.02, 12.0, 0.1, 0.1)])


def write_table(path, eos, row_count, number_format="%.8e"):
    density = np.geomspace(1e-9, min(1.5, eos.max_density), row_count)
    rows = np.c_[density, eos.pressure(density), eos.energy_density(density)]
    np.savetxt(path, rows, number_format, header="n[fm^-3] P[MeV/fm^3] eps[MeV/fm^3]")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """The tables differ in their length and their precision."""
    path, eos = tmp_path_factory.mktemp("prior") / "tables", et.draw_eos("smooth", COUNT, seed=1)
    (path / "more").mkdir(parents=True)
    for index in range(COUNT):
        name = f"{'more/' * (index % 2)}{index:03d}.dat"
        write_table(path / name, eos[index], 200 + index, "%.8e" if index % 3 else "%.3e")
    (path / "README.md").write_text("Draws from a prior.")
    (path / ".DS_Store").write_bytes(b"\0" * 10)
    return path


@pytest.fixture
def few_tables(directory, tmp_path):
    (tmp_path / "few").mkdir()
    for name in ("000.dat", "002.dat", "004.dat"):
        shutil.copy(directory / name, tmp_path / "few")
    return tmp_path / "few"


def test_reweighting_matches_each_table_alone(directory, tmp_path):
    model = et.compare(WEAK, priors=directory, out=tmp_path)["tables"]
    tables = [et.load_eos(directory / name) for name in model.ranking.name]
    expected = np.array([et.log_likelihood(table, WEAK) for table in tables])
    weights = np.exp(expected - logsumexp(expected))
    assert len(tables) == COUNT and model.status == "ok"
    assert model.ranking.log_likelihood == pytest.approx(expected, rel=1e-3)
    assert (np.diff(model.ranking.log_likelihood) <= 0).all()
    assert model.log_evidence == pytest.approx(logsumexp(expected) - np.log(COUNT), abs=1e-3)
    assert model.effective_sample_size == pytest.approx(1 / (weights @ weights), rel=1e-3)
    likelihoods = np.exp(expected)
    relative_error = likelihoods.std() / likelihoods.mean() / np.sqrt(COUNT)
    assert model.log_evidence_error == pytest.approx(relative_error, rel=1e-2)
    max_mass = np.array([et.solve_sequences(table).max_mass[0] for table in tables])
    median = np.quantile(max_mass, 0.5, weights=weights, method="inverted_cdf")
    assert model.figures["max_mass_msun"]["median"] == pytest.approx(median, abs=0.02)
    assert "not read as tables: README.md." in str(model.notes)
    rows = list(csv.DictReader((tmp_path / "1-tables-ranking.csv").read_text().splitlines()))
    assert [float(row["max_mass_msun"]) for row in rows] == pytest.approx(max_mass, rel=1e-3)
    fitted = et.fit(WEAK, prior=directory).summary()
    assert (
        fitted["max_mass_msun"]
        == et.load_result(tmp_path / "1-tables.h5").summary()["max_mass_msun"]
    )


def test_low_ess_gives_no_figures(directory):
    prior = et.load_table_prior(directory)
    (model,) = et.compare(STRONG, priors=prior).summary()["models"]
    assert model["status"] == "low_ess" and model["effective_sample_size"] < 40
    assert model["radius_1p4_km"] is model["occam_penalty"] is None
    assert "exact for these tables" in model["warnings"][1]
    with pytest.raises(et.FitError, match="effective sample size of"):
        et.fit(STRONG, prior=prior)


def test_batch_serves_as_prior():
    eos = et.draw_eos("quark", 200, seed=1)
    model = et.compare(WEAK, priors={"bags": eos}, members=200)["bags"]
    assert model.log_evidence == pytest.approx(
        logsumexp(et.log_likelihood(eos, WEAK)) - np.log(200)
    )


@pytest.mark.parametrize("archive_format", ["zip", "tar", "gztar", "xztar"])
def test_archive_reads_as_its_directory(few_tables, tmp_path, archive_format):
    density, pressure, energy = np.loadtxt(few_tables / "002.dat").T
    np.savez(few_tables / "arrays.npz", n=density, P=pressure, eps=energy)
    (few_tables / "packed.dat.gz").write_bytes(gzip.compress((few_tables / "002.dat").read_bytes()))
    (compose := few_tables / "compose").mkdir()
    np.savetxt(compose / "eos.nb", density, header=f"1\n{len(density)}", comments="")
    thermo = np.zeros((len(density), 10))
    thermo[:, 1], thermo[:, 3] = np.arange(len(density)) + 1, pressure / density
    thermo[:, 9] = energy / density / 939.565 - 1
    np.savetxt(compose / "eos.thermo", thermo, header="939.565 938.272 1", comments="")
    (compose / "eos.mr").write_text("12 1.4\n")
    archive = shutil.make_archive(tmp_path / "archive", archive_format, few_tables)
    before = sorted(tmp_path.rglob("*"))
    tables = {table.name: table for table in et.load_table_prior(archive).tables}
    assert sorted(tmp_path.rglob("*")) == before
    assert list(tables) == [table.name for table in et.load_table_prior(few_tables).tables]
    for name in ("arrays.npz", "packed.dat.gz", "compose/eos.thermo", "002.dat"):
        assert tables[name].pressure(density[-9]) == pytest.approx(pressure[-9], rel=1e-3)
    assert len(tables) == 6


def test_unreadable_table_is_refused_or_reported(few_tables):
    (few_tables / "broken.dat").write_text("1 2\n")
    with pytest.raises(et.InputError, match=r"broken\.dat.*`skip_unreadable=True`"):
        et.load_table_prior(few_tables)
    prior = et.load_table_prior(few_tables, skip_unreadable=True)
    assert len(prior.tables) == 3 and "left out 1 unreadable: broken.dat" in prior.notes[-1]


def test_link_in_archive_is_not_followed(few_tables, tmp_path):
    (few_tables / "link.dat").symlink_to(few_tables / "000.dat")
    with tarfile.open(tmp_path / "linked.tar", "w") as archive:
        archive.add(few_tables, ".")
    with pytest.raises(et.InputError, match=r"link\.dat: it is not a regular file"):
        et.load_table_prior(tmp_path / "linked.tar")


@pytest.mark.parametrize("suffix", ["zip", "tar.gz", "tar.xz"])
def test_truncated_archive_is_refused(few_tables, tmp_path, suffix):
    formats = {"zip": "zip", "tar.gz": "gztar", "tar.xz": "xztar"}
    shutil.make_archive(tmp_path / "cut", formats[suffix], few_tables)
    path = tmp_path / f"cut.{suffix}"
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(et.InputError, match="damaged"):
        et.load_table_prior(path, skip_unreadable=True)


def test_tar_that_ends_between_members_is_refused(few_tables, tmp_path):
    shutil.make_archive(tmp_path / "cut", "tar", few_tables)
    with tarfile.open(path := tmp_path / "cut.tar") as archive:
        last = archive.getmembers()[-1]
    path.write_bytes(path.read_bytes()[: last.offset])
    with pytest.raises(et.InputError, match="marker at the end"):
        et.load_table_prior(path)


def test_limits(few_tables, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "one.zip", "w") as archive:
        archive.write(few_tables / "000.dat", "000.dat")
    with pytest.raises(et.InputError, match="two or more tables"):
        et.load_table_prior(tmp_path / "one.zip")
    limits = collection.ARCHIVE_LIMITS
    for change, message in ({"files": 2}, "limit of 2 files"), ({"bytes": 99}, "limit of 99 bytes"):
        monkeypatch.setattr(collection, "ARCHIVE_LIMITS", limits._replace(**change))
        with pytest.raises(et.InputError, match=message):
            et.load_table_prior(few_tables)
