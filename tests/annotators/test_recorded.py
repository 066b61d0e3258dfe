import pickle

import pyarrow as pa
import torch

from annotators.roles import RoleAnnotator
from annotators.stanza_models.annotator import StanzaAnnotator
from rlnli.data.tagging import Annotators, Provenance


def test_the_cpu_reaches_stanza_and_the_labeller(stanza_folder, labeller_run, monkeypatch):
    tagger, labeller = StanzaAnnotator(stanza_folder, "cpu"), RoleAnnotator(labeller_run, "cpu")
    records = {
        "pos": Provenance("stanza", tagger.checksum("pos"), str(stanza_folder)),
        "srl": Provenance("labeller", labeller.checksum("srl"), str(labeller.folder)),
    }
    moves, move = [], torch.nn.Module.to

    def watched(module, device):
        moves.append(str(device))
        return move(module, "cpu")

    monkeypatch.setattr(torch.nn.Module, "to", watched)
    monkeypatch.setattr("stanza.pipeline.core.default_device", lambda: "cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    tokens = [["The", "dog", "runs"]]
    table = pa.table({"tokens_a": tokens, "tokens_b": tokens})
    Annotators(records, device="cpu").fill(table, records)
    pickle.loads(pickle.dumps(tagger)).annotate(tokens, ["pos"])  # As a worker gets it.
    assert len(moves) >= 3 and set(moves) == {"cpu"}
    Annotators(records).fill(table, ["pos"])
    assert moves[-1] == "cuda"
