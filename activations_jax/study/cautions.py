"""What is known before training that would make a verdict on an activation misleading."""

from activations_jax.analysis.check import derivative_fault
from activations_jax.analysis.gains import critical_point
from activations_jax.study.plan import Plan

USUAL_VARIANCES = (0.25, 4)


def cautions(plan: Plan) -> dict[str, list[str]]:
    """By spec, clauses for the headline. A surrogate gradient may be meant, so nothing is refused."""
    model, found = plan.settings.model, dict[str, list[str]]()
    for spec, candidate in plan.candidates.items():
        activation, clauses = candidate.activation, []
        if activation.definition.from_user and (fault := derivative_fault(activation)):
            clauses.append(f"{spec} fails `check`: {fault.message}")
        if (
            model.init == "critical"
            and model.norm != "batch"
            and activation in candidate.initializer.activations
        ):
            variance = critical_point(activation).fixed_point
            if not USUAL_VARIANCES[0] <= variance <= USUAL_VARIANCES[1]:
                clauses.append(
                    f"the initialiser starts {spec} on inputs of variance {variance:.3g}, far from 1, "
                    "and model.init=matched may give another answer"
                )
        found[spec] = clauses
    return found
