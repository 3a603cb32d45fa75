"""Families of likelihood. To add one, write its file and list it here."""

from naively.likelihoods.base import Likelihood
from naively.likelihoods.bernoulli import Bernoulli
from naively.likelihoods.binned import Binned
from naively.likelihoods.categorical import Categorical
from naively.likelihoods.coded import Coded
from naively.likelihoods.complement import Complement
from naively.likelihoods.gaussian import Gaussian
from naively.likelihoods.kde import KernelDensity
from naively.likelihoods.lognormal import Lognormal
from naively.likelihoods.mail_text import MailText
from naively.likelihoods.multinomial import Multinomial
from naively.likelihoods.poisson import Poisson
from naively.likelihoods.text import Text
from naively.likelihoods.tuned import Tuned
from naively.likelihoods.tuned_text import TunedText

# The kinds that a user can give a column.
KINDS: dict[str, type[Likelihood]] = {
    family.kind: family
    for family in (
        Gaussian,
        Lognormal,
        KernelDensity,
        Binned,
        Categorical,
        Bernoulli,
        Multinomial,
        Poisson,
        Text,
    )
}

# Everything that a model file can hold.
FAMILIES = KINDS | {
    family.kind: family for family in (Coded, Complement, Tuned, TunedText, MailText)
}
