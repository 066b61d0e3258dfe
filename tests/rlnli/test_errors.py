import json
import logging
import unicodedata

from rlnli.errors import InputError, visible
from tests.helpers import write_jsonl

CODES = "\x1b[31m\x9b2J\x07\x7f\u202e\u2066"


def acting(text):
    return {character for character in text if unicodedata.category(character) in ("Cc", "Cf")} - {
        "\n"
    }


def test_json_keeps_its_meaning_and_ordinary_text_is_untouched():
    shown = visible(json.dumps({CODES: f"\\{CODES}"}, ensure_ascii=False))
    assert not acting(shown) and json.loads(shown) == {CODES: f"\\{CODES}"}
    text = "café שלום می\u200cخواهم 👩\u200d🔬\tend\n"
    assert visible(text) == text


def test_a_python_caller_gets_no_codes_from_errors_or_our_logs(caplog):
    logging.getLogger("rlnli.any").warning("100%% of %s", "\x1b[2J")
    logging.getLogger("theirs").warning("\x1b[2J")
    assert caplog.messages == ["100% of \\u001b[2J", "\x1b[2J"]
    assert str(InputError("\r\x1b[2J")) == "\\u000d\\u001b[2J"


def test_no_code_reaches_the_terminal_or_a_card(cli, tmp_path):
    rows = [
        {
            "premise": f"p{n}{CODES}",
            "hypothesis": "h",
            f"a{CODES}": f"x{CODES}",
            "b": "xy"[n % 2] + CODES,
        }
        for n in range(6)
    ]
    file, out = write_jsonl(tmp_path / "a\x1b[2J.jsonl", rows), tmp_path / "corpus"
    prepared = cli("prepare", "--train", file, "--out", out, "--votes", f"a{CODES}", "b")
    for text in (prepared.out, cli("inspect", out).out, (out / "README.md").read_text("utf-8")):
        assert "\\u001b" in text and not acting(text)
    assert acting(prepared.err) <= {"\r"}  # A progress bar's.
    assert json.loads(cli("inspect", out, "--json").out)["labels"][0] == f"x{CODES}".lower()
