"""Which column of a table holds what."""

import re
from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from pipelines.readers.labels import NLI_LABELS
from pipelines.readers.votes import label_of_column
from rlnli.data.pair_tasks import PairTask
from rlnli.errors import InputError

# In order of preference, as `column_key` spells them.
_USUAL = {
    "text_a": "texta premise sentence1 sentencea text1 question1 s1 question evidence text "
    "qtext 1string",
    "text_b": "textb hypothesis sentence2 sentenceb text2 question2 s2 answer sentence claim "
    "atext 2string",
    "label": "goldlabel label majoritylabel entailmentjudgment entailmentlabel gold class "
    "isduplicate",
    "id": "id pairid uid itemid idx index",
    "group_by": "groupid captionid promptid",
    "vote_list": "labelcounter annotatorlabels votes",
}
_ANNOTATORS = (
    "annotator annotatorid worker workerid assignmentworkerid rater raterid coder coderid labeler "
    "labeller completedby"
)
# Beside an annotator: what crowd platforms call an item and its one vote.
_ITEMS = "itemid hitid taskid unitid item"
_ONE_VOTE = (
    "vote label answerlabel outputlabel judgment judgement choice response rating annotation answer"
)
_VOTE_COUNTS = "nvotes numvotes votecount totalvotes nannotators numannotators"
_QUESTION_IDS = "questionid qid queryid"
_NUMBERED_VOTE = re.compile(r"(?:label|vote|annotator|rater)\d+")


class MissingColumn(InputError):
    pass


@dataclass(frozen=True)
class ColumnChoices:
    """Columns that the user named. Those left out are found by their usual names."""

    text_a: str | None = None
    text_b: str | None = None
    label: str | None = None
    id: str | None = None
    group_by: str | None = None
    votes: tuple[str, ...] = ()
    annotator: str | None = None
    vote_count: str | None = None  # A column, or the number itself.


@dataclass(frozen=True)
class Layout:
    """Positions of columns by their role. A role that the table lacks is absent."""

    roles: dict[str, int]
    votes: tuple[int, ...]
    # GLUE's SNLI: as many vote fields as the row has votes, and the gold label last.
    votes_then_gold: bool
    has_unread_counts: bool  # Columns named after labels, which beside a gold one may be anything.


@lru_cache(maxsize=1024)  # Asked for every row.
def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _listed(columns: tuple[str, ...]) -> str:
    return ", ".join(f"'{name[:40]}'" for name in columns[:30] if name) or "none"


def _position(columns: tuple[str, ...], name: str, *, chosen: bool) -> int | None:
    found = [n for n, column in enumerate(columns) if chosen and column == name]
    found = found or [
        n for n, column in enumerate(columns) if column_key(column) == column_key(name)
    ]
    if len(found) > 1:
        raise InputError(
            f"{len(found)} columns are named '{columns[found[0]]}'. Rename the others."
        )
    return found[0] if found else None


def has_column(columns: tuple[str, ...], name: str) -> bool:
    return name in columns or column_key(name) in map(column_key, columns)


def _chosen(columns: tuple[str, ...], name: str, flag: str) -> int:
    position = _position(columns, name, chosen=True)
    if position is None:
        raise MissingColumn(f"no column '{name}' for {flag}. The columns are: {_listed(columns)}.")
    return position


def _first(columns: tuple[str, ...], names: str, taken: Container[int | None]) -> int | None:
    positions = (_position(columns, name, chosen=False) for name in names.split())
    return next((n for n in positions if n is not None and n not in taken), None)


def named_position(
    columns: tuple[str, ...], chosen: str | None, flag: str, usual: str
) -> int | None:
    """Find the column that a flag chose, or else the first with one of the usual names."""
    return _chosen(columns, chosen, flag) if chosen else _first(columns, usual, ())


def _usual_names(columns: tuple[str, ...], task: PairTask, *, per_vote: bool) -> dict[str, str]:
    """Add the names that would mean something else in another file."""
    usual = _USUAL | {"vote_count": _VOTE_COUNTS}
    for role in ("text_a", "text_b"):
        usual[role] += "".join(f" input{name}" for name in _USUAL[role].split())
    if per_vote:
        usual["id"] = f"{_ITEMS} {usual['id']}"
    if has_column(columns, "#1 String"):  # MRPC
        usual["label"] += " quality"
    if task == "ranking":
        usual["group_by"] += f" {_QUESTION_IDS}"
    return usual


def usual_annotator(columns: tuple[str, ...]) -> str | None:
    position = _first(columns, _ANNOTATORS, ())
    return None if position is None else columns[position]


def _one_vote(
    columns: tuple[str, ...], roles: dict[str, int], *, label_is_chosen: bool
) -> tuple[int, ...]:
    """Find the annotator's answer. If it has the role of the gold label, it loses that."""
    others, label = [n for role, n in roles.items() if role != "label"], roles.get("label")
    found = {_first(columns, name, others) for name in _ONE_VOTE.split()}
    fitting = [] if label_is_chosen else sorted(n for n in found if n is not None)
    is_gold = label is not None and re.match("gold|majority", column_key(columns[label]))
    if len(fitting) > 1 or (is_gold and not fitting and not label_is_chosen):
        raise InputError(
            f"each row is one annotator's, and it is not clear which of {_listed(columns)} holds "
            "their vote. Name it with --votes."
        )
    if not fitting or fitting == [label]:
        return () if label is None else (roles.pop("label"),)
    return (fitting[0],)


@lru_cache(maxsize=256)  # JSON Lines rows mostly share their keys.
def find_layout(columns: tuple[str, ...], choices: ColumnChoices, task: PairTask = "nli") -> Layout:
    roles = {
        role: _chosen(columns, name, f"--{role.replace('_', '-')}")
        for role in (*_USUAL, "annotator", "vote_count")
        if (name := getattr(choices, role, None))
        and not (role == "vote_count" and name.isdecimal())
    }
    votes = tuple(_chosen(columns, name, "--votes") for name in choices.votes)
    # A column may be the group or the id as well as a text.
    taken = {*votes, *(roles.get(role) for role in ("text_a", "text_b", "label"))}
    for role, usual in _usual_names(columns, task, per_vote="annotator" in roles).items():
        if role not in roles and (position := _first(columns, usual, taken)) is not None:
            roles[role] = position
    for role, text in (("text_a", "first"), ("text_b", "second")):
        if role not in roles:
            raise MissingColumn(
                f"no column for the {text} text among: {_listed(columns)}. A header must name it "
                f"{' or '.join(_USUAL[role].split()[1:3])}, or pass --{role.replace('_', '-')}."
            )
    for side, kind in product("ab", ("parse", "binary_parse")):
        name = f"{columns[roles[f'text_{side}']]}_{kind}"
        if (position := _position(columns, name, chosen=False)) is not None:
            roles[f"{kind}_{side}"] = position
    listed = roles.pop("vote_list", None)
    numbered = tuple(
        n
        for n, name in enumerate(columns)
        if _NUMBERED_VOTE.fullmatch(column_key(name)) and n not in roles.values()
    )
    if "annotator" in roles and not votes:
        votes = _one_vote(columns, roles, label_is_chosen=bool(choices.label))
    votes = votes or (numbered if listed is None else (listed,))
    counted = {label_of_column(name): n for n, name in enumerate(columns)}
    counts = tuple(counted[name] for name in NLI_LABELS if counted.keys() >= {*NLI_LABELS})
    if not votes and "label" not in roles:
        votes = counts
    last = len(columns) - 1
    return Layout(
        roles,
        votes,
        votes_then_gold=bool(numbered)
        and votes == numbered == tuple(range(numbered[0], last))
        and column_key(columns[numbered[0]]) == "label1"
        and column_key(columns[last]) == "goldlabel",
        has_unread_counts=bool(counts and not votes),
    )
