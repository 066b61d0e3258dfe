"""Which column of a table holds what."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import Self

from rlnli.data.rows.labels import NLI_LABELS
from rlnli.data.rows.votes import label_of_column
from rlnli.errors import InputError
from rlnli.support.wording import option

# In order of preference, as `column_key` spells them.
_USUAL = {
    "text_a": "texta premise sentence1 sentencea text1 question1 s1 question evidence text "
    "qtext 1string",
    "text_b": "textb hypothesis sentence2 sentenceb text2 question2 s2 answer sentence claim "
    "atext 2string textpair",
    "label": "goldlabel label majoritylabel entailmentjudgment entailmentlabel gold class "
    "isduplicate truelabel groundtruth labels",
    "id": "id pairid uid itemid idx index",
    "group_by": "groupid captionid promptid",
    "vote_list": "labelcounter annotatorlabels votes",
}
# A pair under these names is plain, even beside a column with one of the loose names.
_PLAIN_PAIRS = {*zip(_USUAL["text_a"].split()[:7], _USUAL["text_b"].split(), strict=False)}
_LOOSE = ("question", "text", "answer")
_RATINGS = "goldlabel label gold truelabel groundtruth labels rating score relatednessscore"
_ANNOTATORS = (
    "annotator annotatorid worker workerid assignmentworkerid rater raterid coder coderid labeler "
    "labeller completedby labelerid labellerid annotatorname workername ratername judge judgeid "
    "participant participantid user userid username"
)
# Beside an annotator: what crowd platforms call an item and its one vote.
_ITEMS = "itemid hitid taskid unitid item"
_ONE_VOTE = (
    "vote label answerlabel outputlabel judgment judgement choice response rating annotation answer"
)
_VOTE_COUNTS = "nvotes numvotes votecount totalvotes nannotators numannotators"
_QUESTION_IDS = "questionid qid queryid"
# Where a platform says whether a row's work stands. The first is MTurk's and Toloka's.
_STATUSES = (
    "assignmentstatus reviewstatus responsestatus annotationstatus answerstatus lastaction status "
    "state wascancelled rejectiontime"
)
_NUMBERED_VOTE = re.compile(r"(?:label|vote|annotator|rater)\d+")
# annotator1 beside label1, or rater_1_id beside rater_1_answer: who voted, and for what.
_PERSON, _ANSWER = "(?:annotator|rater|worker|coder)", f"(?:{_ONE_VOTE.replace(' ', '|')})"
_NUMBERED_PERSON = re.compile(rf"{_PERSON}(?:id|name)?(\d+)(?:id|name)?")
_NUMBERED_ANSWER = re.compile(rf"{_ANSWER}(\d+)|{_PERSON}(\d+){_ANSWER}")
_PRODIGY = ("accept", "_input_hash", "_task_hash", "_view_id", "_annotator_id", "_session_id")
ANNOTATIONS = "annotations.result"  # Label Studio's, once they are a column.
RESPONSES = ".responses"  # Argilla's, after the name of their question.
_TITLES = {
    "text_a": "first text",
    "text_b": "second text",
    "label": "gold label",
    "id": "id",
    "group_by": "group",
    "annotator": "annotator",
    "vote_count": "number of votes",
}
_MOST_NAMES_LISTED = 30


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
    single: bool = False  # Whether a row has one text, which then plays the role text_a.
    rated: bool = False  # Whether the labels are ratings, which have other usual names.

    @property
    def text_roles(self) -> tuple[str, ...]:
        return ("text_a",) if self.single else ("text_a", "text_b")

    @property
    def of_texts(self) -> Self:
        return type(self)(self.text_a, self.text_b, single=self.single)

    def for_texts(self, count: int, reader: str) -> Self:
        """Return the choices for a ``reader``, such as a model, that takes so many texts."""
        if count == 1 and self.text_b:
            raise InputError(f"{reader} reads single texts, so it takes no {option('text_b')}.")
        if count == 2 and self.single:
            raise InputError(
                f"{reader} reads pairs, and {option('text')} is for single texts. Name the columns "
                f"with {option('text_a')} and {option('text_b')}."
            )
        return replace(self, single=count == 1)


@dataclass(frozen=True)
class Layout:
    """Positions of columns by their role. A role that the table lacks is absent."""

    roles: dict[str, int]
    votes: tuple[int, ...]
    voters: tuple[int, ...]  # Where a row names the person behind each of its vote columns.
    statuses: tuple[int, ...]
    # The role, the column read and another with a usual name for it. Their cells must agree.
    rivals: tuple[tuple[str, int, int], ...]
    # GLUE's SNLI: as many vote fields as the row has votes, and the gold label last.
    votes_then_gold: bool
    has_unread_counts: bool  # Columns named after labels, which beside a gold one may be anything.

    @property
    def texts(self) -> list[str]:
        return [role for role in ("text_a", "text_b") if role in self.roles]


@lru_cache(maxsize=65536)  # Asked for every row.
def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def listed(columns: Sequence[str]) -> str:
    names = ", ".join(f"'{name[:40]}'" for name in columns[:_MOST_NAMES_LISTED] if name) or "none"
    more = len(columns) - _MOST_NAMES_LISTED
    return f"{names} and {more:,} more" if more > 0 else names


class _Header(tuple[str, ...]):
    """Column names that are found without a search, since a table may have thousands."""

    @cached_property
    def by_key(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self):
            positions.setdefault(column_key(name), []).append(position)
        return positions


def _position(columns: _Header, name: str, *, chosen: bool) -> int | None:
    found = columns.by_key.get(column_key(name), [])
    found = [n for n in found if chosen and columns[n] == name] or found
    if len(found) > 1:
        raise InputError(
            f"{len(found)} columns are named '{columns[found[0]]}'. Rename the others."
        )
    return found[0] if found else None


def _chosen(columns: _Header, name: str, keyword: str) -> int:
    position = _position(columns, name, chosen=True)
    if position is None:
        raise MissingColumn(
            f"no column '{name}' for {option(keyword)}. The columns are: {listed(columns)}."
        )
    return position


def _usual(columns: _Header, names: str, taken: Container[int | None]) -> Iterator[int]:
    positions = (_position(columns, name, chosen=False) for name in names.split())
    return (n for n in positions if n is not None and n not in taken)


def named_position(
    columns: tuple[str, ...], chosen: str | None, keyword: str, usual: str
) -> int | None:
    """Find the column that a keyword chose, or else the first with one of the usual names."""
    header = _Header(columns)
    return _chosen(header, chosen, keyword) if chosen else next(_usual(header, usual, ()), None)


def is_id(name: str) -> bool:
    return column_key(name) in f"{_ITEMS} {_USUAL['id']}".split()


def is_prodigy(columns: tuple[str, ...]) -> bool:
    return "answer" in columns and any(name in columns for name in _PRODIGY)


def usual_annotator(columns: tuple[str, ...]) -> str | None:
    names = f"{_ANNOTATORS} sessionid" if is_prodigy(columns) else _ANNOTATORS
    position = named_position(columns, None, "", names)
    return None if position is None else columns[position]


def _usual_names(columns: _Header, *, ranks: bool, per_vote: bool) -> dict[str, str]:
    """Add the names that would mean something else in another file."""
    usual = _USUAL | {"vote_count": _VOTE_COUNTS}
    for role in ("text_a", "text_b"):
        usual[role] += "".join(f" input{name}" for name in _USUAL[role].split())
    if per_vote:
        usual["id"] = f"{_ITEMS} {usual['id']}"
    if "1string" in columns.by_key:  # MRPC
        usual["label"] += " quality"
    if "sentence2structure" in columns.by_key:  # SciTail adds the exam question of each pair.
        usual |= {"text_a": "sentence1", "text_b": "sentence2"}
    if ranks:
        usual["group_by"] += f" {_QUESTION_IDS}"
    if is_prodigy(columns):
        usual["vote_list"] += " accept"
    return usual


def _names_annotator(columns: _Header) -> bool:
    return any(name in columns.by_key for name in _ANNOTATORS.split())


def _statuses(columns: _Header, taken: Container[int | None]) -> tuple[int, ...]:
    names = "answer" if is_prodigy(columns) else _STATUSES
    if "assignmentstatus" in columns.by_key:
        names += " reject"  # MTurk's column for marking work before the file is uploaded again.
    found = (columns.by_key.get(name, ()) for name in names.split())
    return tuple(n for positions in found for n in positions if n not in taken)


def _one_vote(columns: _Header, roles: dict[str, int], *, label_is_chosen: bool) -> tuple[int, ...]:
    """Find the annotator's answer. If it has the role of the gold label, it loses that."""
    others, label = [n for role, n in roles.items() if role != "label"], roles.get("label")
    others += _statuses(columns, ())
    names = f"{_ONE_VOTE} accept" if is_prodigy(columns) else _ONE_VOTE
    fitting = [] if label_is_chosen else sorted(_usual(columns, names, others))
    is_gold = label is not None and re.match(
        "gold|majority|true|ground", column_key(columns[label])
    )
    if len(fitting) > 1 or (is_gold and not fitting and not label_is_chosen):
        raise InputError(
            f"each row is one annotator's, and it is not clear which of {listed(columns)} holds "
            f"their vote. Name it with {option('votes')}."
        )
    if not fitting or fitting == [label]:
        return () if label is None else (roles.pop("label"),)
    return (fitting[0],)


def _answers_and_people(columns: _Header, taken: Container[int | None]) -> dict[int, int]:
    """Pair each numbered column of answers with the column of names that has its number."""
    people, answers = {}, []
    for position, key in enumerate(map(column_key, columns)):
        if found := _NUMBERED_ANSWER.fullmatch(key):
            answers.append((position, found[1] or found[2]))
        elif (found := _NUMBERED_PERSON.fullmatch(key)) and position not in taken:
            people[found[1]] = position
    return {position: people[number] for position, number in answers if number in people}


def _numbered_votes(columns: _Header, taken: Container[int | None]) -> tuple[int, ...]:
    people = _answers_and_people(columns, taken)
    named = {n for n, name in enumerate(columns) if _NUMBERED_VOTE.fullmatch(column_key(name))}
    return tuple(n for n in sorted({*named, *people} - {*people.values()}) if n not in taken)


def _platforms_list(columns: _Header, *, is_needed: bool) -> int | None:
    found = [n for n, name in enumerate(columns) if name.endswith(RESPONSES) or name == ANNOTATIONS]
    if len(found) > 1 and is_needed:
        raise InputError(
            f"the export answers several questions: {listed([columns[n] for n in found])}. Name "
            f"one with {option('votes')}."
        )
    return found[0] if len(found) == 1 else None


def _single_text(columns: _Header, firsts: Iterator[int], seconds: Iterator[int]) -> int:
    """``firsts`` and ``seconds`` are the columns with a usual name for those texts of a pair."""
    if (second := next(seconds, None)) is not None:
        raise InputError(
            f"'{columns[second]}' looks like the second text of a pair, and single texts are read "
            f"here. To read one column alone, name it with {option('text')}."
        )
    if (position := next(_usual(columns, "text inputtext", ()), None)) is None:
        raise MissingColumn(
            f"no column for the text among: {listed(columns)}. A header must name it text, or "
            f"pass {option('text')}."
        )
    if (other := next((n for n in firsts if n != position), None)) is not None:
        raise InputError(
            f"'{columns[other]}' and '{columns[position]}' look like a pair, and single texts are "
            f"read here. To read one column alone, name it with {option('text')}."
        )
    return position


def _roles(
    columns: _Header, choices: ColumnChoices, votes: Sequence[int], *, ranks: bool
) -> tuple[dict[str, int], list[tuple[str, int, int]]]:
    """Return the columns by role, and those that only came second for a text or the label."""
    roles = {
        role: _chosen(columns, name, "text" if choices.single and role == "text_a" else role)
        for role in (*_USUAL, "annotator", "vote_count")
        if (name := getattr(choices, role, None))
        and not (role == "vote_count" and name.isdecimal())
    }
    # A column may be the group or the id as well as a text.
    taken = {*votes, *(roles.get(role) for role in ("text_a", "text_b", "label"))}
    rivals, statuses = [], _statuses(columns, taken)
    usual_names = _usual_names(columns, ranks=ranks, per_vote="annotator" in roles)
    if choices.rated:
        usual_names["label"] = _RATINGS
    if choices.single:
        firsts = _usual(columns, usual_names.pop("text_a"), taken)
        answers = columns.by_key.get("answer", ()) if _names_annotator(columns) else ()
        seconds = _usual(columns, usual_names.pop("text_b"), {*taken, *statuses, *answers})
        if "text_a" not in roles:
            roles["text_a"] = _single_text(columns, firsts, seconds)
    for role, usual in usual_names.items():
        found = _usual(columns, usual, {*taken, *statuses})
        if role not in roles and (first := next(found, None)) is not None:
            roles[role] = first
            if role in ("text_a", "text_b", "label"):
                rivals += [(role, first, other) for other in found]
    for role in choices.text_roles:
        if role not in roles:
            single = (
                "" if choices.text_a or choices.text_b else f" For one text, see {option('text')}."
            )
            raise MissingColumn(
                f"no column for the {_TITLES[role]} among: {listed(columns)}. A header must name "
                f"it {' or '.join(_USUAL[role].split()[1:3])}, or pass {option(role)}.{single}"
            )
    for side, kind in product("a" if choices.single else "ab", ("parse", "binary_parse")):
        name = f"{columns[roles[f'text_{side}']]}_{kind}"
        if (position := _position(columns, name, chosen=False)) is not None:
            roles[f"{kind}_{side}"] = position
    return roles, rivals


def _true_rivals(
    columns: _Header, roles: dict[str, int], rivals: Sequence[tuple[str, int, int]]
) -> tuple[tuple[str, int, int], ...]:
    """Beside premise and hypothesis, question is an extra, unless it makes a pair of its own."""
    keys = [column_key(name).removeprefix("input") for name in columns]
    texts = tuple(keys[roles[role]] for role in ("text_a", "text_b") if role in roles)
    if texts not in _PLAIN_PAIRS or {"text_a", "text_b"} <= {role for role, *_ in rivals}:
        return tuple(rivals)
    return tuple(rival for rival in rivals if keys[rival[2]] not in _LOOSE)


def find_layout(
    columns: tuple[str, ...], choices: ColumnChoices, *, ranks: bool = False, labelled: bool = False
) -> Layout:
    header = _Header(columns)
    votes = tuple(_chosen(header, name, "votes") for name in choices.votes)
    roles, rivals = _roles(header, choices, votes, ranks=ranks)
    in_a_list = roles.pop("vote_list", None)
    numbered = _numbered_votes(header, set(roles.values()))
    if "annotator" in roles and not votes:
        votes = _one_vote(header, roles, label_is_chosen=bool(choices.label))
    if in_a_list is None and not votes:
        in_a_list = _platforms_list(header, is_needed=labelled and not choices.label)
    votes = votes or (numbered if in_a_list is None else (in_a_list,))
    counted = {label_of_column(name): n for n, name in enumerate(header)}
    counts = tuple(counted[name] for name in NLI_LABELS if counted.keys() >= {*NLI_LABELS})
    if not votes and "label" not in roles:
        votes = counts
    used = {*roles.values(), *votes}
    statuses = _statuses(header, used)
    if not labelled and _names_annotator(header):  # Then it is their vote, which is not read.
        used.update(header.by_key.get("answer", ()))
    people, last = _answers_and_people(header, used), len(header) - 1
    return Layout(
        roles,
        votes,
        voters=tuple(people[n] for n in votes) if people.keys() >= set(votes) else (),
        statuses=statuses,
        rivals=_true_rivals(header, roles, [rival for rival in rivals if rival[2] not in used]),
        votes_then_gold=bool(numbered)
        and votes == numbered == tuple(range(numbered[0], last))
        and column_key(header[numbered[0]]) == "label1"
        and column_key(header[last]) == "goldlabel",
        has_unread_counts=bool(counts and not votes),
    )


def names_by_role(
    columns: tuple[str, ...], layout: Layout, *, labelled: bool
) -> dict[str, tuple[str, ...]]:
    """Say, in words for the user, which columns are read as what."""
    roles = _TITLES if labelled else ("text_a", "text_b", "id", "group_by")
    positions: dict[str, tuple[int, ...]]
    titles = _TITLES if "text_b" in layout.roles else _TITLES | {"text_a": "text"}
    positions = {titles[role]: (layout.roles[role],) for role in roles if role in layout.roles}
    if labelled:
        positions |= {"status": layout.statuses, "votes": layout.votes}
        positions["their annotators"] = layout.voters
    return {title: tuple(columns[n] for n in found) for title, found in positions.items() if found}
