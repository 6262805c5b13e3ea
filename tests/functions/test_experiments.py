from experiments import catalogue_page


def test_the_catalogue_page_is_up_to_date():
    page = (catalogue_page.DOCS / "catalogue.md").read_text(encoding="utf-8")
    assert catalogue_page.reference_tables() in page, "run: python -m experiments.catalogue_page"
