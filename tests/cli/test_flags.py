import pytest

from eos_tov.cli.flags import current_flags, format_for_cli


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Lower `min_mass`.", "Lower --min-mass."),
        ("Pass `force=True`, or `min_mass=0.3`.", "Pass --force, or --min-mass 0.3."),
        ('Use `columns="n P eps"` or `columns="P"`.', 'Use --columns "n P eps" or --columns P.'),
        ("Add a `redshift` column.", "Add a `redshift` column."),
    ],
)
def test_parameters_of_the_running_command_become_flags(message, expected):
    current_flags.set({"min_mass": "--min-mass", "force": "--force", "columns": "--columns"})
    assert format_for_cli(message) == expected
