"""The flags that each size of model passes to stanza's trainers."""

Flags = dict[str, int | float | str | bool]

_TAGGER: Flags = {
    "max_steps": 2000,
    "eval_interval": 400,
    "batch_size": 32,
    "hidden_dim": 96,
    "word_emb_dim": 32,
    "word_cutoff": 3,
    "transformed_dim": 80,
    "char_emb_dim": 32,
    "char_hidden_dim": 48,
    "deep_biaff_hidden_dim": 160,
    "share_hid": True,  # The alternative is nn.Bilinear, which is very slow on a CPU.
    "dropout": 0,  # So few passes do not overfit, and drawing the masks is dear.
    "word_dropout": 0.05,
    "lr": 0.002,
}
_LEMMATISER: Flags = {
    "num_epoch": 4,
    "batch_size": 64,
    "hidden_dim": 96,
    "emb_dim": 32,
    "pos_dim": 32,
    "dropout": 0,
    "emb_dropout": 0.05,
    "pos_dropout": 0,
    "lr": 0.004,
}
_DEPENDENCY_PARSER: Flags = {
    "max_steps": 1200,
    "eval_interval": 300,
    "batch_size": 500,  # Words.
    "hidden_dim": 96,
    "num_layers": 2,
    "word_emb_dim": 24,
    "word_cutoff": 5,
    "tag_emb_dim": 32,
    "transformed_dim": 64,
    "deep_biaff_hidden_dim": 64,
    "no_char": True,  # The tags carry what the spelling would.
    "dropout": 0,
    "word_dropout": 0.05,
    "optim": "adam",
    "lr": 0.003,
    "beta2": 0.95,
    "second_optim_start_step": 900,
    "second_lr": 0.0006,
    "second_warmup_steps": 0,
}
_CONSTITUENCY_PARSER: Flags = {
    "epochs": 4,
    "epoch_size": 2800,  # Trees.
    "train_batch_size": 16,
    "eval_batch_size": 200,
    "oracle_initial_epoch": 1000,  # Never: following the parser's own mistakes is slow.
    "hidden_size": 96,
    "num_lstm_layers": 1,
    "delta_embedding_dim": 16,
    "tag_embedding_dim": 32,
    "word_dropout": 0.05,
    "predict_dropout": 0,
    "lstm_input_dropout": 0,
    "optim": "adamw",
    "learning_rate": 0.004,
    "learning_beta2": 0.98,
    "learning_weight_decay": 0.01,
}
_ENTITY_TAGGER: Flags = {
    "max_steps": 2000,
    "eval_interval": 400,
    "hidden_dim": 96,
    "char_emb_dim": 32,
    "char_hidden_dim": 32,
    "no_emb_finetune": True,
    "dropout": 0.1,
    "optim": "adam",
    "lr": 0.002,
}

_NARROW: Flags = {"hidden_dim": 16, "max_steps": 40, "eval_interval": 40, "lr": 0.02}
_NARROW_INPUT: Flags = {"num_layers": 1, "word_cutoff": 1, "transformed_dim": 16}
_NARROW_CHARACTERS: Flags = {"char_emb_dim": 8, "char_hidden_dim": 8}

SIZES: dict[str, dict[str, Flags]] = {
    "small": {
        "pos": _TAGGER,
        "lemma": _LEMMATISER,
        "depparse": _DEPENDENCY_PARSER,
        "constituency": _CONSTITUENCY_PARSER,
        "ner": _ENTITY_TAGGER,
    },
    "tiny": {
        "pos": _TAGGER | _NARROW | _NARROW_INPUT | _NARROW_CHARACTERS | {"batch_size": 16},
        "lemma": _LEMMATISER | {"num_epoch": 2, "hidden_dim": 16, "max_dec_len": 12},
        "depparse": _DEPENDENCY_PARSER | _NARROW | _NARROW_INPUT | {"batch_size": 150},
        "constituency": _CONSTITUENCY_PARSER
        | {"epochs": 2, "epoch_size": 160, "train_batch_size": 8}
        | {"hidden_size": 24, "learning_rate": 0.02},
        "ner": _ENTITY_TAGGER | _NARROW | _NARROW_CHARACTERS | {"batch_size": 16},
    },
}


def command_line(flags: Flags) -> list[str]:
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in flags.items()]
