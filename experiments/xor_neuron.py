"""One GCU neuron learns XOR, and one ReLU neuron cannot. Run: python experiments/xor_neuron.py [SPEC ...]"""

import sys

from activations_jax.report.xor import xor

if __name__ == "__main__":
    print(xor(sys.argv[1:], out="xor.png"))
