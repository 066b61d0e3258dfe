"""A trained role labeller that answers for raw text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from rlnli.data.records import check_text, is_blank_text
from rlnli.data.roles import Frame
from rlnli.data.tagging import Texts
from rlnli.data.tokenizer import tokenize
from rlnli.errors import InputError
from rlnli.models.srl import RoleModel
from rlnli.saved.ensembles import Member
from rlnli.tasks.predicting import Model
from rlnli.tasks.roles import ROLES
from rlnli.tasks.roles.labelling import Voter, label_roles, score_labellers


@dataclass(frozen=True)
class Roles:
    tokens: list[str]
    # A list of {"role", "start", "end"} for each predicate, whose own span has the role "V".
    srl: list[Frame]


class Labeller(Model[Roles]):
    """Made by ``rlnli.load`` or ``rlnli.train``, from the model ``srl``."""

    task = ROLES.name

    def __init__(self, members: Sequence[Member]) -> None:
        self._tags = members[0].blueprint.labels
        self._voters = [
            Voter(blueprint.featurizer(), network, share)
            for blueprint, network, share, _ in members
            if isinstance(network, RoleModel)
        ]

    def predict(self, texts: Iterable[str]) -> list[Roles]:
        """Return each text's tokens and frames, in order."""
        if isinstance(texts, str):
            raise InputError("Pass a list of texts, such as [text].")
        numbered = enumerate(texts, start=1)
        tokens = [list(tokenize(check_text(text, f"Text {n}"))[0]) for n, text in numbered]
        return list(map(Roles, tokens, self.frames(tokens)))

    def frames(self, texts: Texts) -> list[list[Frame]]:
        """Label texts that are already tokenised. A blank one has no frame."""
        visible = [[] if is_blank_text("".join(tokens)) else tokens for tokens in texts]
        return label_roles(self._voters, self._tags, visible)

    def scores(self, records: pa.Table) -> dict[str, float]:
        return score_labellers(self._voters, self._tags, records)


# Going
frames, role_scores = Labeller.frames, Labeller.scores
