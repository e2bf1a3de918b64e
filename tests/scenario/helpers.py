from pathlib import Path

import pytest

from simcluster.errors import InputError
from simcluster.scenario.parsing.loading import load

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
VALID = sorted([*HERE.glob("valid/*.yaml"), *ROOT.glob("tests/cases/*/*.yaml")])
MINUTE, HOUR, DAY, YEAR = 60, 3600, 86_400, 365 * 86_400


def example(name, settings=None):
    return load(HERE / "valid" / f"{name}.yaml", settings)


def refusal(call, *arguments):
    with pytest.raises(InputError) as caught:
        call(*arguments)
    return str(caught.value)
