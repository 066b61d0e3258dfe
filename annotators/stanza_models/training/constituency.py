"""The constituency parser, with a bracket scorer in place of the one that needs Java."""

from collections import Counter
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

from stanza.models import constituency_parser
from stanza.models.common.utils import set_random_seed
from stanza.models.constituency import parser_training, tree_reader
from stanza.models.constituency.utils import retag_trees

from annotators.stanza_models.isolation import without_onednn
from annotators.stanza_models.training.sizes import Flags, command_line

# evalb's usual settings: punctuation is no part of a span, and particles count as adverbs.
_PUNCTUATION = {",", ":", "``", "''", ".", "PUNCT"}
_SAME_LABEL = {"PRT": "ADVP"}


def stanza_trees(trees: Iterable[str]) -> list[Any]:
    """Read trees without their empty elements and function tags, as stanza's trainer does."""
    return [tree_reader.read_trees(tree)[0].prune_none().simplify_labels() for tree in trees]


def _brackets(tree: Any, counted: Sequence[bool]) -> Counter[tuple[str, int, int]]:
    """Return the labelled spans below the root, over the words that are ``counted``."""
    brackets: Counter[tuple[str, int, int]] = Counter()
    leaves = iter(counted)
    position = 0
    waiting: list[tuple[Any, int | None]] = [(child, None) for child in reversed(tree.children)]
    while waiting:
        node, start = waiting.pop()
        if node.is_preterminal():
            position += next(leaves)
        elif start is None:
            waiting.append((node, position))
            waiting.extend((child, None) for child in reversed(node.children))
        elif start < position:
            brackets[_SAME_LABEL.get(node.label, node.label), start, position] += 1
    return brackets


def bracket_f1(gold_trees: Sequence[Any], predicted_trees: Sequence[Any | None]) -> float:
    """Labelled bracket F1. The gold tags say what is punctuation."""
    matched = total = 0
    for gold, predicted in zip(gold_trees, predicted_trees, strict=True):
        counted = [tag.label not in _PUNCTUATION for tag in gold.yield_preterminals()]
        wanted = _brackets(gold, counted)
        found = Counter() if predicted is None else _brackets(predicted, counted)
        matched += (wanted & found).total()
        total += wanted.total() + found.total()
    return 2 * matched / total if total else 0.0


class _DevScorer:
    """Answers as stanza's ``EvaluateParser`` does."""

    def __init__(self, gold_trees: Sequence[Any]) -> None:
        self._gold_trees = gold_trees

    def process(self, results: Sequence[Any]) -> SimpleNamespace:
        f1 = bracket_f1(self._gold_trees, [result.predictions[0].tree for result in results])
        return SimpleNamespace(f1=f1, treeF1=[], HasField=lambda _: False)


class _LinearDecay:
    """stanza waits for a plateau to lower the rate, and a short training never reaches one."""

    def __init__(self, optimizer: Any, epochs: int) -> None:
        self._groups = optimizer.param_groups
        self._epochs_left = epochs

    def step(self, _score: float) -> None:
        for group in self._groups:
            group["lr"] *= (self._epochs_left - 1) / self._epochs_left
        self._epochs_left -= 1


def train_constituency_parser(
    train: Sequence[str], dev: Sequence[str], flags: Flags, *, tagger: Any, use_xpos: bool
) -> None:
    """Train on the tags that the ``tagger`` pipeline predicts, since those are met in use."""
    fixed: Flags = {
        "retag_method": "xpos" if use_xpos else "upos",
        "no_multistage": True,
        "no_checkpoint": True,
        "no_check_valid_states": True,  # A label found only in dev is a miss, not a fault.
    }
    # stanza's own main() would go online for a tagger and start Java.
    args = constituency_parser.parse_args(command_line(flags | fixed))
    set_random_seed(args["seed"])
    gold_dev = stanza_trees(dev)
    train_trees = retag_trees(sorted(stanza_trees(train), key=len), [tagger], use_xpos)
    dev_trees = retag_trees(gold_dev, [tagger], use_xpos)
    shared = tagger.foundation_cache
    trainer, sequences, _, transitions = parser_training.build_trainer(
        args, train_trees, dev_trees, [], shared, None
    )
    trainer.scheduler = _LinearDecay(trainer.optimizer, args["epochs"])
    scorer = _DevScorer(gold_dev)
    with without_onednn():
        parser_training.iterate_training(
            args, trainer, train_trees, sequences, transitions, dev_trees, [], [], shared, scorer
        )
