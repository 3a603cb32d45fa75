"""Open a model file as the classifier that saved it."""

import os
from contextlib import suppress
from typing import Any

from naively.errors import InputError, ModelFileError
from naively.estimators.discrete import BernoulliNB, CategoricalNB, ComplementNB, MultinomialNB
from naively.estimators.gaussian import GaussianNB
from naively.estimators.naive_bayes import NaiveBayes
from naively.files.model_file import Saved, load_model

_DROP_INS = {  # each with its one family
    "GaussianNB": (GaussianNB, "gaussian"),
    "MultinomialNB": (MultinomialNB, "multinomial"),
    "BernoulliNB": (BernoulliNB, "bernoulli"),
    "ComplementNB": (ComplementNB, "complement"),
    "CategoricalNB": (CategoricalNB, "coded"),
}


def load(path: str | os.PathLike[str]) -> Any:
    """Read a file written by `save` or `naively train`. No code in it is run."""
    saved = load_model(path)
    if saved.messages is not None:
        raise ModelFileError(f"{path} is a mail filter. Use it with `naively mail`.")
    try:
        return _classifier(saved)
    except Exception as error:  # A parameter of the wrong type can raise anything.
        raise ModelFileError(f"{path} is a damaged model file ({error}).") from error


def _classifier(saved: Saved) -> Any:
    schema, terms = saved.model.schema, saved.model.terms
    classifier: Any = NaiveBayes()
    if schema.owner in _DROP_INS:
        owner, kind = _DROP_INS[schema.owner]
        if [(part.kind, len(part.columns)) for part in terms] != [(kind, schema.width)]:
            raise ValueError(f"its terms are not those of a {schema.owner}")
        classifier = owner()
    elif schema.owner != "NaiveBayes" or any(part.kind == "mail" for part in terms):
        raise ValueError(f"no classifier {schema.owner!r} has these terms")
    known = classifier.get_params()  # a subclass may have saved parameters of its own
    classifier.set_params(**{name: v for name, v in saved.parameters.items() if name in known})
    if isinstance(classifier, NaiveBayes):  # `partial_fit` reads its parameters again
        with suppress(InputError):  # it will name the one to set
            classifier._settings(schema.width)
    return classifier._keep(saved.model)
