import sys

from activations_jax.cli import main

sys.exit(main())
