"""The search for new activations: drawing formulas, screening them, and choosing finalists for a study."""
