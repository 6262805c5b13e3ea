"""Any work folders as the settings of a suite, each under a name that tells it from the others."""

from collections.abc import Sequence

from activations_jax.study.results import Results
from activations_jax.study.suite_folder import Member
from activations_jax.study.variation import as_recorded, name_for, varied_keys

MOST_KEYS_IN_A_NAME = 3


def as_members(studies: Sequence[Results], known: Sequence[Member] = ()) -> list[Member]:
    """`studies` has one for each setting. Those that are `known` from a suite keep its names and values."""
    by_folder = {each.results.workdir: each for each in known if each.results}
    listed = [by_folder[study.workdir] for study in studies if study.workdir in by_folder]
    if len({each.name for each in listed}) == len(studies):
        return [Member(each.name, each.values, study) for each, study in zip(listed, studies, strict=True)]
    values = [as_recorded(study.record) for study in studies]
    keys = varied_keys(values)
    namings = (
        [name_for({key: each[key] for key in keys}) for each in values] * (len(keys) <= MOST_KEYS_IN_A_NAME),
        [study.record.name for study in studies],
        [study.workdir.resolve().name for study in studies],
        [f"{number}. {study.workdir.resolve().name}" for number, study in enumerate(studies, 1)],
    )
    names = next(names for names in namings if len(set(names)) == len(studies))
    return list(map(Member, names, values, studies))
