"""A study's data, model and training, in sentences."""

from activations_jax.models.build import BUILT_IN, STUDIED, ModelSettings
from activations_jax.report.comparison import Comparison
from activations_jax.report.numbers import counted, listing, span
from activations_jax.study.record import Record

_NORMALISED = {
    "standard": "standardised on the training split",
    "unit": "scaled to [0, 1]",
    "symmetric": "scaled to [−1, 1]",
    "per_image": "standardised image by image",
    "none": "not normalised",
}
_NORMS = {
    "none": "no normalisation",
    "batch": "batch normalisation",
    "batch_after": "batch normalisation after the activations",
    "layer": "layer normalisation",
}
_INITIALISERS = {
    "lecun": "LeCun's initialiser",
    "he": "He's initialiser",
    "glorot": "Glorot's initialiser",
    "matched": "an initialiser matched to each activation's gain",
    "critical": "an initialiser at each activation's edge of chaos",
    "gpt": "GPT-2's initialiser",
    "siren": "SIREN's initialiser",
}
OPTIMISERS = {"sgd": "SGD", "adam": "Adam", "adamw": "AdamW", "rmsprop": "RMSProp", "rprop": "RProp"}
_LOSSES = {
    "auto": "the loss",  # the task has only one, which its notes state
    "softmax_cross_entropy": "softmax cross-entropy",
    "sigmoid_cross_entropy": "sigmoid cross-entropy",
    "squared_error": "the squared error",
    "huber": "Huber's loss",
}


def data_sentences(record: Record) -> list[str]:
    data, sentences = record.config.data, list(record.data.notes)
    if not sentences:  # a task's notes say how it was split
        sizes = [f"{size:,} {split}" for split, size in record.data.sizes.items()]
        sentences.append(f"There were {listing(sizes)} examples.")
    if _reads(record, "data.normalize"):
        resized = f"resized to {data.image_size} pixels a side and " * bool(data.image_size)
        sentences.append(f"Inputs were {resized}{_NORMALISED[data.normalize]}.")
    if data.augment:
        sentences.append("Training images were mirrored at random, and shifted by up to an eighth of a side.")
    return sentences


def model_sentences(comparison: Comparison) -> list[str]:
    results = comparison.results
    model = results.record.config.model.decided()
    entries = {name: results.entries[name] for name in comparison.names}
    traits = [_NORMS[model.norm]] * (model.name in BUILT_IN) + [f"dropout of {model.dropout:g}"] * bool(
        model.dropout
    )
    traits.append(span([entry.parameters for entry in entries.values()], "parameter"))
    sentences = [f"The model was {network(model)}, with {listing(traits)}."]
    for kind, specs in (("convolutional", model.conv_activation), ("dense", model.dense_activation)):
        if set(specs) != {STUDIED}:
            used = ["the studied activation" if spec == STUDIED else str(spec) for spec in specs]
            sentences.append(f"Its {kind} layers used {listing(used)}{', in that order' * (len(used) > 1)}.")
    if resized := [name for name, entry in entries.items() if any(a != b for a, b in entry.sizes)]:
        sentences.append(f"For {listing(resized)} it was widened to match the ungated parameter count.")
    own = "" if model.name in BUILT_IN else ", in layers that name none of their own"
    sentences.append(f"Weights were drawn by {_INITIALISERS[model.init]}{own}.")
    if rescaled := [name for name, entry in entries.items() if entry.own_scales != (1, 1)]:
        sentences.append(f"For {listing(rescaled)}, weights and steps followed the function's own scale.")
    return sentences


def network(model: ModelSettings) -> str:
    model = model.decided()
    width = f" at {model.width:g} times its width" * (model.width != 1)
    match model.name:
        case "mlp" if len(set(model.hidden)) == 1:
            return f"an MLP of {counted(len(model.hidden), 'hidden layer')} of {model.hidden[0]} units"
        case "mlp" if model.hidden:
            return f"an MLP of hidden layers of {listing(list(map(str, model.hidden)))} units"
        case "mlp":
            return "linear"
        case "alexnet":
            return f"an AlexNet (variant {model.variant}){width}"
        case "resnet":
            return f"ResNet-{model.variant}{width}"
        case "transformer":
            blocks, heads = counted(model.depth, "block"), counted(model.heads, "head")
            return f"a transformer of {blocks}, {model.size} features and {heads}"
    return str(model.name)


def training_sentences(record: Record) -> list[str]:
    optimizer, train = record.config.optimizer, record.config.train
    decay = "decoupled" if optimizer.name == "adamw" else "L2"
    options = {
        f"momentum {optimizer.momentum:g}": "momentum" not in optimizer.idle_keys(),
        "betas {:g} and {:g}".format(*optimizer.betas): "betas" not in optimizer.idle_keys(),
        f"{decay} weight decay of {optimizer.weight_decay:g}": optimizer.weight_decay,
        f"gradient norm clipped at {optimizer.clip:g}": optimizer.clip,
    }
    stated = "; ".join(text for text, applies in options.items() if applies)
    loss = _LOSSES.get(str(train.loss), f"the loss {train.loss}")
    outputs = f", after {train.output_activation} on the outputs," * (train.output_activation != "identity")
    batches = f"in batches of {train.batch_size:,}" if train.batch_size else "on the full batch"
    warmup = f"rose linearly over the first {100 * optimizer.warmup:g}% of the steps and then "
    end = f"{optimizer.final_rate:g} of its peak" if optimizer.final_rate else "zero"
    schedule = f"fell along a cosine to {end}" if optimizer.schedule == "cosine" else "was constant"
    return [
        f"We minimised {loss}{outputs} with {OPTIMISERS[optimizer.name]}{f' ({stated})' * bool(stated)} for "
        f"{length(record)}, {batches}, in {train.precision}.",
        f"The learning rate {warmup * bool(optimizer.warmup)}{schedule}.",
    ]


def length(record: Record) -> str:
    train = record.config.train
    steps = f" of {counted(train.steps_per_epoch, 'step')}" * _reads(record, "train.steps_per_epoch")
    return counted(train.epochs, "epoch") + steps


def _reads(record: Record, key: str) -> bool:
    return key not in record.data.idle_keys
