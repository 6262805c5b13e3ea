"""With the same weights, does the transformer give the logits of one made of PyTorch's own layers?

python experiments/benchmarks/same_logits.py
"""

import jax
import numpy as np
import torch
from torch import nn

import activations_jax as aj
from activations_jax.models.build import ModelSettings, build_model
from activations_jax.models.initializers import Initializer

VOCABULARY, CONTEXT, SIZE, HEADS, DEPTH = 65, 64, 128, 4, 4

random = np.random.default_rng(0)
tokens = random.integers(VOCABULARY, size=(12, CONTEXT), dtype=np.int32)
model = build_model(ModelSettings("transformer"), aj.gelu, (CONTEXT,), VOCABULARY)
# Off the start, so that attention is far from uniform and no gain is 1.
start = Initializer(model, tokens[:1], "gpt")(0)["params"]
weights = jax.tree.map(lambda x: x + 0.1 * random.standard_normal(x.shape, np.float32), start)
ours = np.asarray(model.apply({"params": weights}, tokens, False))

layer = nn.TransformerEncoderLayer(
    SIZE, HEADS, 4 * SIZE, dropout=0, activation="gelu", batch_first=True, norm_first=True, bias=False
)
encoder = nn.TransformerEncoder(layer, DEPTH, nn.LayerNorm(SIZE, bias=False), enable_nested_tensor=False)
state = {"norm.weight": weights["LayerNorm_0"]["scale"]}
for place in range(DEPTH):
    block = weights[f"Block_{place}"]
    theirs = {
        "self_attn.in_proj_weight": block["query_key_value"]["kernel"].T,
        "self_attn.out_proj.weight": block["attention_out"]["kernel"].T,
        "linear1.weight": block["up"]["kernel"].T,
        "linear2.weight": block["down"]["kernel"].T,
        "norm1.weight": block["LayerNorm_0"]["scale"],
        "norm2.weight": block["LayerNorm_1"]["scale"],
    }
    state |= {f"layers.{place}.{name}": value for name, value in theirs.items()}
encoder.load_state_dict({name: torch.tensor(value) for name, value in state.items()})

embedding = weights["tokens"]["embedding"]
with torch.no_grad():
    inputs = torch.tensor(embedding[tokens] + weights["positions"])
    reference = encoder(inputs, nn.Transformer.generate_square_subsequent_mask(CONTEXT)).numpy() @ embedding.T
difference = np.abs(ours - reference).max()
print(f"The largest logit is {np.abs(reference).max():.1f}, and the largest difference {difference:.1e}.")
assert difference < 1e-4
