import re
from collections import Counter

import pytest

from activations_jax.study.config import plain, resolve
from activations_jax.study.migration import migrate
from activations_jax.study.plan import with_activations
from activations_jax.study.trials import run_keys
from activations_jax.study.tuning import Search
from experiments import reproduce, results_page
from experiments.claims import STUDIES, evidence, findings, found, leaderboard
from experiments.claims.jobs import Job

README = (results_page.DOCS.parent / "README.md").read_text(encoding="utf-8")


def readme_section(title):
    return README.partition(f"## {title}\n")[2].partition("\n## ")[0]


def test_the_results_page_is_what_the_kept_files_give():
    page = (results_page.DOCS / "results.md").read_text(encoding="utf-8")
    assert results_page.page() == page, "run: python -m experiments.results_page"


def test_the_readmes_findings_are_those_of_the_kept_files():
    quoted = re.findall(r"^- (.+)", readme_section("What we found"), re.MULTILINE)
    assert quoted and set(quoted) <= set(findings.lines())


def test_the_readmes_other_figures_stand_in_the_pages_that_it_names():
    checked = 0
    for item in readme_section("Figures and limits").split("\n- ")[1:]:
        pages = re.findall(r"\((docs/[\w-]+\.md)", item)
        text = "".join((results_page.DOCS.parent / page).read_text(encoding="utf-8") for page in pages)
        figures, known = (set(re.findall(r"\b\d+(?:[.,]\d+)*", each)) for each in (item, text))
        assert figures <= known, item
        checked += len(figures)
    assert checked


@pytest.mark.parametrize("setting", leaderboard.FOUND)
def test_the_leaderboards_formulas_are_the_searches_best(setting):
    assert found.best_finalist(setting) == leaderboard.FOUND[setting][0]


def test_the_kept_files_are_small_and_all_belong_to_a_study():
    assert {folder.name for folder in evidence.RESULTS.iterdir()} == set(STUDIES)
    assert sum(file.stat().st_size for file in evidence.RESULTS.glob("*/*")) < 5e6


@pytest.mark.parametrize("name", [name for name, job in STUDIES.items() if isinstance(job, Job)])
def test_the_kept_runs_are_those_that_the_script_asks_for(name):
    runs = evidence.kept(name)
    asked, record = with_activations(resolve(STUDIES[name].config())), migrate(evidence.info(name), runs)
    decided = {key: value for key, value in plain(asked).items() if value not in ("auto", "")}
    for key in ("published", "optimizer.tuning_trials", "optimizer.tuning_seeds"):
        decided.pop(key, None)
    if STUDIES[name].candidates:  # whose finalists come after the config's activations
        decided["activations"] += plain(record.config)["activations"][len(asked.activations) :]
    if asked.model.name == "mlp" and asked.model.depth:  # which a record has as a list of layers
        decided |= {"model.hidden": decided["model.hidden"] * asked.model.depth, "model.depth": 0}
    assert decided.items() <= plain(record.config).items()
    assert record.request.search == Search.of(asked) and record.request.seed_count >= 3
    made = run_keys(runs.assign(init_scale=runs.get("init_scale", record.unnamed_scale)))
    assert Counter(made) == Counter(record.request.all_keys())


def test_a_study_is_reproduced_from_its_command(real_data, tmp_path, monkeypatch):
    name = "primer-one-layer"
    published = evidence.versus(evidence.runs(name))
    for module in (reproduce, evidence):
        monkeypatch.setattr(module, "RESULTS", tmp_path / "results")
    reproduce.main([name, f"--data={real_data}", f"--work={tmp_path}"])
    again = evidence.versus(evidence.runs(name))
    assert again["mean"].item() == pytest.approx(published["mean"].item(), abs=0.003)
