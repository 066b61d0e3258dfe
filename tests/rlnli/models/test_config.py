import pytest

from rlnli import InputError
from rlnli.models.config import build_config
from rlnli.settings import parse_assignments
from rlnli.support.yaml_files import read_yaml


def test_later_sources_win_and_text_takes_its_keys_type():
    typed = parse_assignments(["optimizer.lr=1e-3", "objective.reward=none", "vectors=007"])
    config = build_config("dman", "paper", {"model": {"hidden": 7}, "optimizer.lr": 5}, typed)
    assert (config.model.hidden, config.optimizer.lr, config.batch_size) == (7, 1e-3, 36)
    assert (config.objective.reward, config.vectors) == ("none", "007")


def test_all_faults_are_listed_together():
    with pytest.raises(InputError) as error:
        build_config("esim", None, {"epocs": 1, "hidden": 3, "seed": "x", "embedder.pos": "2"})
    lines = str(error.value).splitlines()
    assert lines[0] == "Unknown key 'epocs'. Did you mean 'epochs'?"
    assert lines[1] == "Unknown key 'hidden'. Did you mean 'model.hidden'?"
    assert [line.split(":")[0] for line in lines[2:]] == ["seed=x", "embedder.pos=2"]


def test_one_models_key_is_unknown_to_another():
    with pytest.raises(InputError, match=r"Unknown key 'model\.attention'"):
        build_config("esim", None, {"model.attention": "raw"})


@pytest.mark.parametrize("text", ["a: 1\nb: c: d", "a: 1\nb: !!python/name:os.getcwd"])
def test_bad_yaml_is_refused_with_its_line(tmp_path, text):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=r"c\.yaml, line 2"):
        read_yaml(tmp_path / "c.yaml")


def test_a_presets_decay_for_adamw_does_not_become_another_rules_penalty():
    def decay(**optimizer):
        return build_config("cafe", None, {"optimizer": optimizer}).optimizer.weight_decay

    assert decay() > 0 and decay(name="adam") == 0
    assert decay(name="adam", weight_decay=1e-6) == 1e-6
