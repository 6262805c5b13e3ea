"""A file for each topic: its `STUDIES`, and a `section` that reads their results as claims and tables."""

from experiments.claims import costs, gcu_gap, neuron, paper, per_element, primer, robustness, swish, tuned

TOPICS = (paper, gcu_gap, tuned, neuron, swish, primer, robustness, costs, per_element)
