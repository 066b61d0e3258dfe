import json
import re
import shlex
import shutil

import pytest

from pipelines.recipe import BUILT_IN
from rlnli.config import config_schema
from rlnli.models import NETWORKS
from rlnli.models.transformer import Transformer
from rlnli.settings import describe_keys
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("data_cards/*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("model", NETWORKS)
def test_every_setting_is_in_the_manual(model):
    manual = (ROOT / "docs/training.md").read_text() + (ROOT / "docs/models.md").read_text()
    keys = describe_keys(config_schema(model))
    assert [key for key, _ in keys if not re.search(rf"`{key}[`=]", manual)] == []


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    ]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


def test_the_python_examples_and_the_example_recipe_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("run", "demo", "--out", "runs/demo", "max_steps=2")
    names = {}
    for code in (
        code
        for page in ("README.md", "docs/explain.md", "docs/using.md")
        for code in blocks(page, "python")
    ):
        exec(code, names)
    assert names["page"].html == (tmp_path / "explanation.html").read_text()
    assert names["model"].labels == ["contradiction", "entailment"]

    (tmp_path / "recipe.yaml").write_text(blocks("docs/recipes.md", "yaml")[0])
    output = cli("run", "recipe.yaml", "--out", "own", f"pairs={BUILT_IN}/sample/pairs.csv")
    assert '"accuracy"' in output.out


def test_the_guide_runs(cli, tiny_bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A tiny encoder stands in for the one that would be downloaded.
    monkeypatch.setitem(Transformer.presets["default"], "model.backbone", str(tiny_bert))
    for line in "".join(blocks("docs/guide.md", "sh")).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        if program == "cp":
            shutil.copy(ROOT / arguments[0], arguments[1])
        else:
            output = cli(*arguments).out
    names = {}
    exec(blocks("docs/guide.md", "python")[0], names)
    assert json.loads(output) == {"id": "1", **vars(names["answer"])}


def test_the_example_of_spans_runs(dcn_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(dcn_run, "runs/dcn")
    names = {}
    exec(blocks("docs/spans.md", "python")[0], names)
    answer = names["answer"]
    assert "Owls hunt at night."[answer.start : answer.end] == answer.text != ""


def test_the_examples_of_roles_run(labeller_run, stanza_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(labeller_run, "runs/srl")
    shutil.copytree(stanza_folder, "models/stanza")
    names = {}
    for code in blocks("docs/roles.md", "python"):
        exec(code, names)
    assert [span["role"] for span in names["frames"][0]] == ["ARG1", "V", "ARG2"]
    assert names["frames"] == names["roles"].srl
