"""A model without its weights: how it reads text, and how its network is built."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from rlnli.data.tagging import Annotators, Provenance
from rlnli.features.batches import Batches, EncodedPairs, Featurizer, PairReader
from rlnli.features.contextual import ContextualEncoder
from rlnli.features.vocabulary import Vocabulary
from rlnli.layers.embedder import Embedder
from rlnli.models import TRANSFORMER, model_class
from rlnli.models.backbone import Backbone
from rlnli.models.base import Model, Network, PairModel
from rlnli.models.transformer import Transformer, TransformerSettings
from rlnli.settings import EmbedderSettings


@dataclass(frozen=True)
class Blueprint:
    """Everything about a model but its weights."""

    name: str
    labels: list[str]
    model: BaseModel
    embedder: EmbedderSettings
    max_length: int
    lemmas: bool
    vocabulary: Vocabulary
    encoder: "Blueprint | None" = None
    annotators: dict[str, Provenance] = field(default_factory=dict)  # By the column it reads.
    task: str = "nli"
    contextual: ContextualEncoder | None = None
    backbone: Backbone | None = None  # With one, it has no vocabulary or embedder of ours.
    device: str | None = None  # Where its annotators run, if a user has said.
    label_shares: list[float] | None = None  # The mean vote shares of its training rows.
    one_logit: bool = False  # Whether other libraries get its backbone's head as log-odds alone.
    in_place_of_encoder: Callable[[EncodedPairs], Batches] | None = None  # Only in training.

    @property
    def _around_embedder(self) -> type[Model]:
        network = model_class(self.name)
        assert issubclass(network, Model)
        return network

    def reader(self, stanza: Path | None = None, *, training: bool = False) -> PairReader:
        if self.backbone and isinstance(self.model, TransformerSettings):
            return self.backbone.reader(self.max_length, both_orders=self.model.symmetric)
        return self.featurizer(stanza, training=training)

    @property
    def contextual_encoders(self) -> list[ContextualEncoder]:
        """List its own, then those of its encoder."""
        first = [self.contextual] if self.contextual else []
        return first + (self.encoder.contextual_encoders if self.encoder else [])

    def featurizer(self, stanza: Path | None = None, *, training: bool = False) -> Featurizer:
        return Featurizer(
            vocabulary=self.vocabulary,
            max_length=self.max_length,
            characters=self.embedder.characters,
            character_limit=self.embedder.character_limit,
            match=self.embedder.match,
            lemmas=self.lemmas,
            encoder=self.encoder.featurizer(training=training) if self.encoder else None,
            in_place_of_encoder=self.in_place_of_encoder,
            trees=self._around_embedder.reads_trees,
            contextual=self.contextual,
            training=training,
            annotators=Annotators(self.annotators, stanza, self.device),
        )

    def build(self, source: Network | None = None) -> Model:
        """Return an untrained network, around the encoder of ``source`` if one is given."""
        if source is None and self.encoder:
            source = self.encoder.build()
        transferred = source.for_transfer() if isinstance(source, PairModel) else None
        network, settings = self._around_embedder, self.embedder
        if self.encoder and settings.encoder_tokens == "auto":
            as_published = network.reads_sentences and self.encoder.name == "marker"
            settings = settings.model_copy(update={"encoder_tokens": not as_published})
        record = self.contextual.record if self.contextual else None
        shape = (len(record.layers), record.width) if record else None
        embedder = Embedder(settings, self.vocabulary, transferred, shape)
        return network(self.model, embedder, len(self.labels))


def around_backbone(
    backbone: Backbone,
    settings: TransformerSettings,
    *,
    labels: list[str],
    task: str,
    max_length: int,
    one_logit: bool = False,
) -> tuple[Blueprint, Transformer]:
    blueprint = Blueprint(
        name=TRANSFORMER,
        labels=labels,
        model=settings,
        embedder=EmbedderSettings(),
        max_length=backbone.fitted_length(max_length),
        lemmas=False,
        vocabulary=Vocabulary([], [], {}),
        task=task,
        backbone=backbone,
        one_logit=one_logit,
    )
    return blueprint, Transformer(settings, backbone.model, backbone.padding)
