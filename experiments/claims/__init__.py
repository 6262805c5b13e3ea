"""A file for each topic: its `STUDIES`, and a `page_section` that reads their results as claims."""

from experiments.claims import (
    alone,
    costs,
    found,
    gcu_gap,
    gpt,
    leaderboard,
    paper,
    primer,
    robustness,
    swish,
    tuned,
)

TOPICS = (leaderboard, tuned, paper, gcu_gap, swish, found, gpt, primer, robustness, costs, alone)
STUDIES = {name: job for topic in TOPICS for name, job in topic.STUDIES.items()}
