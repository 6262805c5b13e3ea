"""What share of a study of 10,000 small runs goes on saving them?

python experiments/benchmarks/saving.py [EPOCHS]
"""

import sys
import tempfile
import time

import activations_jax as aj

changes = {"activations": "relu", "seeds": 10_000, "optimizer.learning_rates": 0.01, "model.hidden": 16}
changes["train.epochs"] = "".join(sys.argv[1:2]) or 20
with tempfile.TemporaryDirectory() as folder:
    config, run_study = aj.load_config(None, changes), aj.run_study
    started = time.perf_counter()
    spent = run_study(config, folder, report=False).info["seconds"]
    seconds = time.perf_counter() - started
print(f"Saving took {spent['saving']:.1f} of {seconds:.1f} s: {spent['saving'] / seconds:.1%}.")
print(", ".join(f"{work} {each:.1f}" for work, each in spent.items()))
