import pytest

from rlnli.errors import InputError
from rlnli.models.config import build_config
from rlnli.support.yaml_files import read_yaml

ALIASES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{x: *a{n}, y: *a{n}}}\n" for n in range(60)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model:\n  hidden: 1\nseed: 2\nmodel:\n  dropout: 0\n", "line 4: 'model' is given twice"),
        (ALIASES, "over 100,000 values"),
        ("a: &a {b: *a}", "over 100,000 values"),
        ("a: " + "[" * 5000, "not valid YAML"),
        ("a: 2024-13-01", "month must be"),
        ("a:\xa01\nb: 2", "no-break spaces"),
        ("a: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("- a\n" * 100_000, "Is it the right file"),
    ],
    ids=range(8),
)
def test_what_would_be_lost_run_or_never_end_is_refused(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "a.yaml")


def test_anchors_merge_and_choices_take_any_case_but_paths_keep_theirs(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "model: &m {dropout: 0.1}\nembedder: {<<: *m, pos: Auto}\nprecision: FP32\nvectors: AUTO"
    )
    config = build_config("esim", None, read_yaml(tmp_path / "a.yaml"))
    assert (config.embedder.dropout, config.embedder.pos) == (0.1, "auto")
    assert (config.precision, config.vectors) == ("fp32", "AUTO")
