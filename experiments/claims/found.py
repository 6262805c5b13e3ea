"""A search on text and one on an equation, and whether their best formulas carry over to other settings."""

from experiments.claims.evidence import summary
from experiments.claims.jobs import Job
from experiments.claims.leaderboard import FOUND, SETTINGS, WITH_FORMULAS, baseline_of
from experiments.claims.rule import Estimate, difference, lead
from experiments.claims.wording import Section, claim, section

# These studies only choose among the finalists, so they are short, and leave the leaderboard's seeds fresh.
CHOOSING = {"activations": "gelu", "seeds": 3, "first_seed": 100, "optimizer.tuning_trials": 6}
STUDIES = {
    f"search-{each}": Job("suite", CHOOSING, baselines=("gelu",), setting=each, candidates=200)
    for each in FOUND
}


def best_finalist(setting: str) -> str:
    return summary(f"search-{setting}", "gelu").drop("gelu")["validation"].idxmin()


def lead_in(study: str, formula: str, baseline: str) -> Estimate:
    table = summary(study, baseline)
    return lead(difference(table.loc[formula]), table.loc[baseline])


def page_section() -> Section:
    claims = []
    for home, (formula, name) in FOUND.items():
        at_home = lead_in(f"search-{home}", formula, "gelu")
        elsewhere = {
            SETTINGS[each]: lead_in(f"found-{each}", formula, baseline_of(each))
            for each in WITH_FORMULAS
            if each != home
        }
        claims += [
            claim(f"{name} beats GELU on {SETTINGS.get(home, home)}", at_home, above=0),
            claim("It beats the baseline in every other setting", elsewhere, above=0),
        ]
    return section("Searched formulas", PROTOCOL, claims)


PROTOCOL = """\
`search` tries 200 formulas in a setting, and picks a finalist by validation on three seeds. `found` takes it
to the leaderboard. Leads are in percent, as for Swish."""
