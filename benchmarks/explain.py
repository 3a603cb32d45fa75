"""What explaining costs, against predicting; and a report, against evaluating."""

from tempfile import TemporaryDirectory

from benchmarks.drop_in import dense
from benchmarks.measure import DATA, NAIVELY, at_most, process, seconds
from benchmarks.peers import mixed_table
from benchmarks.text import read
from naively import GaussianNB, NaiveBayes


def run():
    texts, labels = read(DATA / "text/sms_spam.csv.gz")
    cases = {
        "tuned table": (NaiveBayes(), *mixed_table(100_000)),
        "textbook table": (NaiveBayes(tune=False), *mixed_table(100_000)),
        "text": (NaiveBayes(), (texts * 18)[:100_000], (list(labels) * 18)[:100_000]),
        "GaussianNB, 20 columns": (GaussianNB(), *dense("GaussianNB", 100_000, 20, 2)),
        "GaussianNB, 50 columns, 10 classes": (GaussianNB(), *dense("GaussianNB", 100_000, 50, 10)),
    }
    for name, (model, X, y) in cases.items():
        model.fit(X, y)
        at_most(
            f"explain 100,000 rows: {name}",
            *(seconds(lambda f=f, X=X: f(X)) for f in (model.explain, model.predict_proba)),
            5,
        )
    model, X, _ = cases["tuned table"]
    reasons = seconds(lambda: model.explain(X).reasons())
    at_most("three reasons for those rows", reasons, seconds(lambda: model.predict_proba(X)), None)
    with TemporaryDirectory() as folder:
        adult = [DATA / "tables/adult.csv.gz", "--target", "income"]
        report = process([*NAIVELY, "report", *adult, "-o", f"{folder}/r.html"], 2)[0]
        at_most(
            "report on adult, against evaluate",
            report,
            process([*NAIVELY, "evaluate", *adult], 2)[0],
            4,
        )
