import jax

from experiments import catalogue_page, pinn


def test_a_physics_informed_network_finds_the_exact_solution():
    with jax.numpy_dtype_promotion("standard"):  # Optax's Adam is not strict
        assert pinn.solve("gcu", steps=1000) < 0.02


def test_the_catalogue_page_is_up_to_date():
    page = (catalogue_page.DOCS / "catalogue.md").read_text(encoding="utf-8")
    assert catalogue_page.reference_tables() in page, "run: python -m experiments.catalogue_page"
