"""Plots and the report."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import naively
from naively import NaiveBayes, plot

HOSTILE = r"_$\oops$ <script>document.title='ran'</script>"
BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)


def table(rows=400):
    random, y = np.random.default_rng(0), np.arange(rows) % 2
    X = pd.DataFrame(
        {
            HOSTILE: random.normal(y),
            "city": random.choice([HOSTILE, "b"], rows),
            "day": pd.to_datetime(random.integers(0, 99, rows) + 20 * y, unit="D"),
        }
    )
    X["note"] = [
        " ".join(
            random.choice(
                ["good", "bad", "the", "food", "was"],
                9,
                p=[0.15 + 0.1 * c, 0.25 - 0.1 * c, 0.2, 0.2, 0.2],
            )
        )
        for c in y
    ]
    return X, np.array([HOSTILE, "no"])[y]


def drawn(function, *arguments):
    ax = Figure().subplots()
    assert function(*arguments, ax=ax) is ax
    ax.figure.draw_without_rendering()  # fails on a label that is taken for mathematics
    return ax


@pytest.mark.parametrize("tune", [False, True])
def test_every_plot_draws_with_hostile_labels(tune):
    X, y = table()
    model, evaluation = NaiveBayes(tune=tune).fit(X, y), naively.evaluate(X, y, tune=tune)
    for name in X:
        assert drawn(plot.column, model, X, y, name).get_title("left")
    widths = [bar.get_width() for bar in drawn(plot.importances, model).patches]
    assert_allclose(widths, sorted(model.feature_importances_, reverse=True))
    steps = [bar.get_width() for bar in drawn(plot.waterfall, model.explain(X), 3).patches]
    assert sum(steps) == pytest.approx(np.ptp(model.predict_log_proba(X)[3]))
    assert_allclose(
        [line.get_xdata()[-1] for line in drawn(plot.belief, model.explain(X), 3).lines],
        model.predict_proba(X)[3],
    )
    assert sum(int(text.get_text()) for text in drawn(plot.confusion, evaluation).texts) == 400
    assert np.trapezoid(*drawn(plot.roc, evaluation).lines[0].get_data()[::-1]) == pytest.approx(
        evaluation.roc_auc, abs=0.005
    )
    for curve in (plot.calibration, plot.precision_recall):
        assert len(drawn(curve, evaluation).lines) == 2


def test_a_column_shows_the_fitted_density_or_the_thresholds():
    X, y = table()
    x, own = X[[HOSTILE]], X[HOSTILE][y == HOSTILE]
    grid, density = (
        drawn(plot.column, NaiveBayes(tune=False).fit(x, y), x, y, HOSTILE).lines[0].get_data()
    )
    assert_allclose(density, stats.norm(own.mean(), own.std(ddof=0)).pdf(grid))
    (line,) = drawn(plot.column, naively.BernoulliNB(binarize=0.4).fit(x, y), x, y, HOSTILE).lines
    assert line.get_xdata()[0] == 0.4


@pytest.fixture
def page(cli):
    X, y = table()
    random = np.random.default_rng(1)
    y[:3] = "tiny"
    X = X.assign(
        id=[f"k{i}" for i in range(400)],
        pulse=random.integers(50, 99, 400) * (random.random(400) > 0.1),
        y=y,
    )
    X.assign(leak=np.where(random.random(400) < 0.99, y, "no")).to_csv("t.csv", index=False)
    cli("report", "t.csv", "-t", "y", "-o", "r.html")
    return Path("r.html")


def test_the_report_names_what_looks_wrong(page):
    html = page.read_text()
    for words in (
        "leak alone is right on 9",
        "id (left out)",
        "--missing pulse=0",
        "tiny has 3 rows",
        "textbook naive Bayes",
        "but the model said",
    ):
        assert words in html
    assert "<script" not in html
    assert not re.search(r'(src|href)="(?!data:|#)', html)


def test_a_wide_table_of_many_classes_gives_a_small_page(cli):
    y = np.arange(600) % 50
    pd.DataFrame(
        np.random.default_rng(0).normal(y[:, None] / 20, size=(600, 1000)).round(2)
    ).add_prefix("c").assign(y=y).to_parquet("t.parquet")
    cli("report", "t.parquet", "-t", "y", "-o", "r.html", "--folds", 2)
    assert Path("r.html").stat().st_size < 2_000_000


@pytest.mark.skipif(not BROWSER and not os.environ.get("CI"), reason="needs Chromium")
def test_a_browser_shows_the_report_at_desktop_and_phone_widths(page, tmp_path):
    Path("frames.html").write_text(f"""
        <iframe src="{page}" width=1200></iframe><iframe src="{page}" width=360></iframe>
        <script>
          const check = ({{document: d}}) => [
            d.title,
            d.documentElement.scrollWidth <= d.documentElement.clientWidth,
            d.images.length > 5 && [...d.images].every(image => image.naturalWidth > 0),
          ];
          onload = () => document.body.textContent = [frames[0], frames[1]].map(check).join(";");
        </script>""")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    done = subprocess.run(
        [
            BROWSER,
            *flags,
            f"--user-data-dir={tmp_path}/profile",
            (tmp_path / "frames.html").as_uri(),
        ],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "Predicting y,true,true;Predicting y,true,true" in done.stdout
