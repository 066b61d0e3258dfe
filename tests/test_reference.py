import runpy

import pytest

from pipelines.commands import GROUPS, command_class
from pipelines.flags.parsing import parser_of
from rlnli.models import NETWORKS
from rlnli.models.config import config_schema
from rlnli.settings import describe_keys
from tests.helpers import ROOT

PAGE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")


def test_the_reference_is_not_stale():
    reference = runpy.run_path(str(ROOT / "tools/write_reference.py"))["reference"]
    assert reference() == PAGE, "Run python tools/write_reference.py"


@pytest.mark.parametrize("model", NETWORKS)
def test_it_has_every_setting(model):
    assert [key for key, _ in describe_keys(config_schema(model)) if f"`{key}`" not in PAGE] == []


def test_it_has_every_flag():
    for name in (name for names in GROUPS.values() for name in names):
        for flag in parser_of(command_class(name)).params:
            shown = flag.opts[0] if flag.param_type_name == "option" else flag.metavar
            assert f"`{shown}".replace("|", r"\|") in PAGE, (name, shown)
