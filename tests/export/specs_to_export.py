"""What every format is tested on."""

import itertools
import random
import re

from activations_jax import UsageError, functions
from activations_jax.functions.catalogue.gated_units import Gated
from activations_jax.functions.formulas.tree import parts
from activations_jax.functions.formulas.unfolding import tree_of
from tests.functions.random_formulas import CALLS, FORMS, random_formula

CATALOGUE = [
    name
    for name in functions.names()
    if functions.get(name).elementwise or isinstance(functions.get(name).definition, Gated)
]

WITH_SETTINGS = """
    Wave=x*cos(2*x)  swish(beta=2)  prelu(alpha=-0.5)  elu(alpha=learn(0.5))  celu(alpha=learn(2))
    relu(max_value=6,negative_slope=0.1,threshold=1)  relu(threshold=-1)  softplus(beta=3,threshold=6)
    softplus(beta=learn(2))  hard_tanh(min_val=-2,max_val=3)  hard_tanh(min_val=learn(-1))  snake(a=0)
    snake(a=learn(0))  soft_shrink(lambd=learn(1))  hard_shrink(lambd=learn(1))  threshold(value=learn(2))
    tanh(steepness=learn(2,above=-1))  relu(steepness=-2)  sine(omega=learn(30,above=1))
    rrelu(lower=learn(0.1))  rrelu(lower=0.5,upper=0.1)  gated(xielu)  gated(abs(x))  gated(x*cos(learn(2)*x))
    gated(sigmoid(steepness=2))  gated(binary_step)  softmax  log_softmax  x*learn(2,per=layer,above=1)
    squareplus(b=learn(1))
""".split()  # noqa: SIM905

# Kinks that autograd would settle otherwise, 0·∞ in its chain rule, and tests or numbers in odd places.
AWKWARD = """
    abs(x); max(x,0)+min(x,0); relu(x)-relu(-x); x*relu6(x+3)/6; sign(x)*log1p(abs(x)); abs(x*x-1); selu(-x)
    max(x,0)+log1p(exp(-abs(x))); clip(x,-1,1)+relu(x-1)-relu(-1-x); x*(x>=0)+x*(x<=0); abs(abs(x)-1)
    max(x,learn(0))+min(x,learn(0)); abs(x)+abs(2*x)+(x>=1); learn(3)*x if x>=1 else 0; abs(4*x-2); rrelu(-x)
    x if x>0 else exp(x)-1; sqrt(x) if x>0 else -sqrt(-x); x**1.5 if x>0 else 0; x*log(x) if x>0 else 0
    where(abs(x)<1,asin(x),log(x)); sin(x)/x if x!=0 else 1; relu(x)**learn(1.5); sqrt(max(0,1-x*x))
    x if x>0 else learn(1)*(exp(x/learn(1))-1); x*tanh(learn(1)*exp(learn(1)*x)); x/(1+exp(-1.702*x))
    sqrt(x+abs(x)); min(exp(x),6); atan(exp(x))+sech(x)+exp(-exp(x)); x*cbrt(x); tanh(learn(1)*sinh(x))
    softsign(1/x); softsign(expm1(x)); gelu_tanh(1/tanh_exp(x)); silu(log(relu(x))); max(learn(1),learn(-1)/x)
    x>0; -(x>0)*2*x; x*((x>0)-(x<1)); x*(not x>0 or 1<x<2 and 2>1); 2 if x else -1; x if 1>2 else 3
    (-2)**floor(clip(x,0,3))*x; 2**x-e**-x/pi; x-(1-x)-(-3); x*relu(2)+logaddexp(0,x)*2**0.5; 1e-7*x/1e20
""".replace("\n", ";").split(";")
AWKWARD = [spec.strip() for spec in AWKWARD if spec.strip()]


def random_formulas(count, seed=0):
    """Each operation and each function in turn is at the top. Whole numbers make kinks coincide."""
    generator, found = random.Random(seed), {}
    for form in itertools.islice(itertools.cycle([*FORMS, *CALLS]), count):
        size = len(found)
        while len(found) == size:
            text, _ = random_formula(generator, 4, [], form)
            if generator.random() < 0.5:
                text = re.sub(r"\d\.\d+", lambda _: generator.choice(["0", "1", "1", "2", "-1"]), text)
            try:
                if len(parts(tree_of(functions.get(text)))) > 4:
                    found[text] = None
            except UsageError:  # such as a constant, or log(0)
                continue
    return list(found)


RANDOM = random_formulas(200)
