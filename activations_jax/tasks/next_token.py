"""Predicting each next token of a text."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from activations_jax.data import DataSettings
from activations_jax.data.corpus import read_corpus, tidied
from activations_jax.errors import UsageError, require
from activations_jax.tasks.losses import OwnLoss, sampled
from activations_jax.tasks.metrics import Metric
from activations_jax.tasks.recipe import TrainSettings
from activations_jax.tasks.task import SPLITS, Model, Predictor, Run, Scored, Task

MOST_HELD_OUT = 1_000_000
FEWEST_WINDOWS, FEWEST_STRETCHES = 4, 8  # in each held-out split
MOST_TOKENS = 2**32 - 1
PROMPT_TOKENS, SAMPLE_TOKENS = 24, 200


@dataclass(frozen=True)
class Writer(Predictor):
    context: int
    vocabulary: int
    characters: str  # by id, unless the ids are the user's own

    def outputs(self, run: Run, prompt: Any) -> np.ndarray:
        """The logits of the next token, after each of the prompt's last `context` tokens."""
        return self._logits(run, self._ids(prompt))

    def predict(
        self, run: Run, prompt: Any, length: int = SAMPLE_TOKENS, temperature: float = 0.8, seed: int = 0
    ) -> Any:
        """The prompt, and `length` more tokens. A temperature of 0 always takes the likeliest."""
        require(length >= 0, "length", length, "at least 0")
        require(temperature >= 0, "temperature", temperature, "at least 0")
        ids, random = self._ids(prompt), np.random.default_rng(seed)
        for _ in range(length):
            # The largest of these is a draw from the softmax of logits / temperature.
            noisy = self._logits(run, ids)[-1] + temperature * random.gumbel(size=self.vocabulary)
            ids.append(int(noisy.argmax()))
        return self.written(ids) if isinstance(prompt, str) else np.array(ids)

    def written(self, ids: Any) -> str:
        return "".join(self.characters[each] for each in ids) if self.characters else " ".join(map(str, ids))

    def _logits(self, run: Run, ids: list[int]) -> np.ndarray:
        window = ids[-self.context :]
        padded = np.pad(np.array(window, np.int32), (0, self.context - len(window)))
        return np.asarray(run(padded[None]))[0, : len(window)]

    def _ids(self, prompt: Any) -> list[int]:
        if isinstance(prompt, str) and self.characters:
            prompt = tidied(prompt)
            if strangers := [each for each in prompt if each not in self.characters]:
                raise UsageError(f"{strangers[0]!r} is outside the vocabulary: the text never has it.")
            prompt = list(map(self.characters.index, prompt))
        ids = np.asarray(prompt)
        if not ids.size:
            raise UsageError("The prompt is empty. Give at least one token to continue.")
        if ids.ndim != 1 or ids.dtype.kind not in "iu":
            raise UsageError(f"A prompt is {'one text, or ' * bool(self.characters)}one row of token ids.")
        if len(outside := ids[(ids < 0) | (ids >= self.vocabulary)]):
            raise UsageError(f"The token {outside[0]} is outside the vocabulary, 0 to {self.vocabulary - 1}.")
        return ids.tolist()


class NextToken(Task):
    """An example is where a window starts in `data`, which is the whole text."""

    def __init__(self, settings: DataSettings, train: TrainSettings):
        self.own_loss = OwnLoss.of(train.loss)
        loss = train.loss if self.own_loss else train.chosen("loss", ["softmax_cross_entropy"], "text")
        metric = train.chosen("metric", ["loss"], "text")
        batch_size = train.drawn_batch("text")
        self.corpus = corpus = read_corpus(settings)
        self.context, total = settings.context, len(corpus.tokens)
        windows = _held_out_windows(corpus.name, total, settings)
        held_out = windows * self.context
        self.end = min(total - 2 * held_out, settings.train_size or total)
        if self.end <= self.context:
            raise UsageError(
                f"{corpus.name} is left with {max(self.end, 0):,} training tokens, too few for a window of "
                f"{self.context}. Raise data.train_size, or lower data.validation_size."
            )
        # A window predicts the tokens after its start, so these predict each held-out token once.
        starts = total - 2 * held_out - 1 + self.context * np.arange(2 * windows)
        spread = np.linspace(0, self.end - self.context - 1, windows)
        self._windows = dict(zip(SPLITS, np.uint32([spread, *np.split(starts, 2)]), strict=True))
        self.writer = Writer(self.context, corpus.vocabulary, corpus.characters)
        self.prompt = corpus.tokens[total - 2 * held_out :][: min(PROMPT_TOKENS, held_out)]
        split = (
            f"The text has {corpus.vocabulary:,} {'characters' if corpus.characters else 'token ids'}, and "
            f"is split in order: {self.end:,} tokens for training, and {held_out:,} each for validation and "
            f"test. An example is a window of {self.context}."
        )
        super().__init__(
            name=corpus.name,
            metric=Metric(metric, "loss per token"),
            one_input=np.zeros((1, self.context), np.int32),
            outputs=corpus.vocabulary,
            batch_size=batch_size,
            steps_per_epoch=train.steps_per_epoch,
            data=corpus.tokens,
            checksum=corpus.checksum,
            notes=(*corpus.notes, split),
            decided={"train.loss": loss, "train.metric": metric},
            saved=vars(self.writer),
            # Neighbouring windows are alike, so the unit is one of about √n stretches of about √n windows.
            test_groups=np.arange(windows) * max(math.isqrt(windows), FEWEST_STRETCHES) // windows,
            exhibits={"prompt": np.array(self.writer.written(self.prompt))},
        )

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.context, self.outputs

    def batches(self, seed: int, epoch: int) -> np.ndarray:
        shape = self.steps_per_epoch, self.batch_size
        return np.random.default_rng([seed, epoch]).integers(
            self.end - self.context, size=shape, dtype=np.uint32
        )

    def examples(self, split: str) -> np.ndarray:
        return self._windows[split]

    def score(self, model: Model, data: jax.Array, examples: jax.Array) -> Scored:
        places = examples[:, None] + np.arange(self.context + 1, dtype=np.uint32)[None]
        tokens = data.at[places].get(mode="promise_in_bounds").astype(jnp.int32)
        losses = self._losses(model(tokens[:, :-1]), tokens[:, 1:])
        return Scored(losses, losses)

    def excerpt(self, examples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        windows = np.lib.stride_tricks.sliding_window_view(self.data, self.context + 1)[examples.ravel()]
        starts = np.arange(0, windows.size, self.context + 1, dtype=np.uint32)
        return windows.ravel(), starts.reshape(examples.shape)

    def score_constant(self, split: str) -> Scored:
        return self._constant_scores[split]

    def exhibit(self, model: Model) -> dict[str, np.ndarray]:
        return {"sample": np.array(self.writer.written(self.writer.predict(model, self.prompt)))}

    def sample_code(self) -> Any:
        if not self.own_loss:
            return ()
        windows = min(max(2**22 // math.prod(self.output_shape), 2), 256)
        targets = jnp.asarray(np.resize(self.data[: 2**16], (windows, self.context)), jnp.int32)
        return sampled(lambda logits: self._losses(logits, targets), (windows, *self.output_shape))

    def vet(self, model: Model) -> None:
        tokens = np.resize(self.data[: self.context], (2, self.context)).astype(np.int32)
        if np.shape(before := model(jnp.asarray(tokens))) != (2, *self.output_shape):
            raise UsageError(
                f"A model of text must return logits of shape (batch, {self.context}, {self.outputs}), and "
                f"this one's are {np.shape(before)}. Set model.name=transformer, or to a model of your own."
            )
        for kept in {self.context // 2, self.context - 1}:
            changed = np.where(np.arange(self.context) < kept, tokens, (tokens + 1) % self.outputs)
            if (np.abs(model(jnp.asarray(changed)) - before)[:, :kept] > 1e-5 * np.abs(before).max()).any():
                raise UsageError(
                    "The model's output at one place depends on later tokens, so it could read its answers. "
                    "Make its attention or convolutions causal, and use no batch norm."
                )

    def _losses(self, logits: jax.Array, targets: jax.Array) -> jax.Array:
        if self.own_loss:
            return self.own_loss(logits, targets)
        return optax.softmax_cross_entropy_with_integer_labels(logits, targets).mean(-1)

    @functools.cached_property
    def _constant_scores(self) -> dict[str, Scored]:
        """Of each token's share of the training text. Half a count is added, for tokens that it lacks."""
        counts = self.corpus.counts(self.end) + 0.5
        scores = self.scores_of_constant(np.log(counts / counts.sum()).astype(np.float32))
        if self.own_loss:
            self.own_loss.require_finite(scores["validation"].losses)
        return scores


def _held_out_windows(name: str, total: int, settings: DataSettings) -> int:
    require(total <= MOST_TOKENS, f"The length of {name}", total, f"at most {MOST_TOKENS:,} tokens")
    windows = (settings.validation_size or min(total // 20, MOST_HELD_OUT)) // settings.context
    if windows >= FEWEST_WINDOWS:
        return windows
    fewest = FEWEST_WINDOWS * settings.context
    require(
        not settings.validation_size, "data.validation_size", settings.validation_size, f"at least {fewest}"
    )
    raise UsageError(
        f"{name} is too short: it has {total:,} tokens, and windows of {settings.context} need "
        f"{20 * fewest:,}. Give a longer text, or lower data.context."
    )
