"""One GCU neuron learns XOR, and one ReLU neuron cannot. Run: python experiments/xor_neuron.py [SPEC ...]"""

import sys

import activations_jax as aj

if __name__ == "__main__":
    print(aj.xor(sys.argv[1:], out="xor.png"))
