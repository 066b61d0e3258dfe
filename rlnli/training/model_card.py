"""The README.md of a saved model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rlnli.markdown import escape, table
from rlnli.saved_model import Blueprint


def model_card(
    blueprint: Blueprint, settings: Mapping[str, Any], metrics: Mapping[str, Any]
) -> str:
    vectors = settings["vectors"]
    # A model is made to be shared, so its card names no folder of the trainer's.
    shown = {**settings, "vectors": Path(vectors).name if vectors else None}
    dev = metrics["dev"]
    return f"""# An rlnli model: {blueprint.name}

It gives a pair of English texts one of these labels: {escape(", ".join(blueprint.labels))}.

```python
import rlnli

model = rlnli.load("path/to/this/folder")
print(model.predict([("A dog runs.", "An animal moves.")])[0].probabilities)
```

## Training

Trained on {metrics["train_rows"]:,} pairs, {metrics["train_rows_with_several_votes"]:,} of them \
with several votes. The weights are those of step {metrics["best_step"]:,}, chosen on \
{dev["n"]:,} dev pairs, so these scores flatter it a little. It reads the first \
{blueprint.max_length} tokens of each text.

{table(["Dev metric", "Value"], [(k, f"{v:.4f}") for k, v in dev.items() if isinstance(v, float)])}

## Settings

{table(["Key", "Value"], list(shown.items()))}
"""
