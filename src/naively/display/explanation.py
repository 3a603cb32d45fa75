"""A row's evidence in plain words, for a terminal and for a page."""

import math
from collections.abc import Iterator
from html import escape
from typing import Any, NamedTuple

from naively.display.text import aligned, printable
from naively.evidence.tokens import LENGTH

_BAR = 10
_MOST_LINES = 15
_WORDED_RULES = 3  # the strongest; the JSON form has the conditions of all
_REST = " weaker terms"
_FAINT = math.log(1.005)
FOR, AGAINST = "#2a6fbb", "#d1662a"


class Line(NamedTuple):
    label: str
    log_odds: float
    belief: float  # in the class argued for, after this line and those above it
    beliefs: list[float]  # in every class
    note: str


def lines_of(row: dict[str, Any], most: int = _MOST_LINES) -> list[Line]:
    """List the prior, the strongest evidence and the rest of a row of `Explanation.to_dicts`."""
    chosen, rival = (row["classes"].index(row[key]) for key in ("towards", "rival"))
    items = sorted(_items(row), key=lambda item: -abs(_gap(item[1], chosen, rival)))
    shown = [item for item in items[:most] if abs(_gap(item[1], chosen, rival)) > _FAINT]
    if rest := items[len(shown) :]:
        total = [sum(item[1][k] for item in rest) for k in range(len(row["classes"]))]
        shown.append(rest[0] if len(rest) == 1 else (f"{len(rest):,}{_REST}", total, ""))
    scores, lines = [0.0] * len(row["classes"]), []
    for label, evidence, note in [("prior", _numbers(row["prior"]), ""), *shown]:
        scores = [score + more for score, more in zip(scores, evidence, strict=True)]
        odds = [math.exp(score - max(scores)) for score in scores]
        lines.append(
            Line(
                label,
                _gap(evidence, chosen, rival),
                odds[chosen] / sum(odds),
                [o / sum(odds) for o in odds],
                note,
            )
        )
    return lines


def headline(row: dict[str, Any]) -> str:
    probability = row["probabilities"][row["classes"].index(row["prediction"])]
    return printable(
        f"Row {row['row']}: predicted {row['prediction']}, with probability {percent(probability)}."
    )


def effect(log_odds: float, towards: Any) -> str:
    name = printable(towards, 30)
    if math.isinf(log_odds):
        return f"rules out {'the rival of ' * (log_odds > 0)}{name}"
    if abs(log_odds) <= _FAINT:
        return "changes nothing"
    verb = "multiplies" if log_odds > 0 else "divides"
    return f"{verb} the odds of {name} by {factor(abs(log_odds))}"


def factor(log_odds: float) -> str:
    if abs(log_odds) > 13:
        return f"10^{log_odds / math.log(10):.3g}"
    value = math.exp(log_odds)
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}" if value >= 1.5 else f"{value:.3g}"


def percent(probability: float) -> str:
    if 0 < probability < 0.0005 or 0.9995 < probability < 1:
        return "<0.1%" if probability < 0.5 else ">99.9%"
    return f"{probability:.1%}"


def describe_rows(rows: list[dict[str, Any]], total: int, most: int = _MOST_LINES) -> str:
    texts = []
    for row in rows:
        lines = lines_of(row, most)
        table = [("", "", "", f"p({printable(row['towards'], 20)})")]
        for line, words, share in _worded(row, lines):
            size = max(round(abs(share) * _BAR), abs(line.log_odds) > _FAINT)
            bar = ("-" * size * (share < 0)).rjust(_BAR) + "|" + "+" * size * (share > 0)
            table.append((line.label + ":", words, bar, percent(line.belief)))
        texts.append("\n".join([headline(row), aligned(table, "<<<>", "  "), *_footnotes(row)]))
    return "\n\n".join(texts + _more(rows, total))


def rows_as_html(rows: list[dict[str, Any]], total: int, most: int = _MOST_LINES) -> str:
    return "".join(
        f"<p><b>{escape(headline(row))}</b></p>{row_as_html(row, most)}" for row in rows
    ) + "".join(f"<p>{text}</p>" for text in _more(rows, total))


def row_as_html(row: dict[str, Any], most: int = _MOST_LINES) -> str:
    cells = []
    for line, words, share in _worded(row, lines_of(row, most)):
        style = f"margin-left:{50 + 50 * min(share, 0):.0f}%;width:{max(50 * abs(share), 1):.0f}%"
        bar = f'<div style="{style};height:.8em;background:{FOR if share > 0 else AGAINST}"></div>'
        cells.append(
            f'<tr><td style="text-align:left">{escape(line.label)}</td>'
            f'<td style="min-width:5em">{bar}</td>'
            f'<td style="text-align:left">{escape(words)}</td>'
            f"<td>{escape(percent(line.belief))}</td></tr>"
        )
    head = (
        f"<tr><th></th><th></th><th></th><th>p({escape(printable(row['towards'], 20))})</th></tr>"
    )
    notes = "".join(f"<p>{escape(note)}</p>" for note in _footnotes(row))
    # The two classes keep a notebook from reading a dollar sign as mathematics.
    opening = '<div class="why tex2jax_ignore mathjax_ignore">'
    return f"{opening}<table>{head}{''.join(cells)}</table>{notes}</div>"


def _worded(row: dict[str, Any], lines: list[Line]) -> Iterator[tuple[Line, str, float]]:
    """Yield each line with its words and the signed length of its bar, from -1 to 1."""
    sizes = [abs(line.log_odds) for line in lines if not line.label.endswith(_REST)]
    longest = max(filter(math.isfinite, sizes), default=0) or 1
    for index, line in enumerate(lines):
        words = effect(line.log_odds, row["towards"]) + f" ({line.note})" * bool(line.note)
        if index == 0:
            sides = " against ".join(printable(row[side], 30) for side in ("towards", "rival"))
            words = f"the odds of {sides} are {factor(line.log_odds)}"
        yield line, words, max(-1.0, min(1.0, line.log_odds / longest))


def _items(row: dict[str, Any]) -> Iterator[tuple[str, list[float], str]]:
    one_text = sum("words" in term for term in row["terms"]) == len(row["terms"]) == 1
    for term in row["terms"]:
        name, evidence = printable(term["term"], 40), _numbers(term["evidence"])
        for word in term.get("words", ()):
            own = _numbers(word["evidence"])
            evidence = [whole - part for whole, part in zip(evidence, own, strict=True)]
            quoted = f'"{printable(word["word"], 30)}"'
            if word["word"] == LENGTH:
                yield "its length" if one_text else f"the length of {name}", own, ""
            else:
                yield quoted if one_text else f"{name} has {quoted}", own, ""
        if term.get("words"):
            if max(evidence) - min(evidence) > 1e-9:
                yield f"the rest of {name}", evidence, ""
        elif term["status"] == "missing":
            yield f"{name} is missing", evidence, ""
        else:
            label = (
                name
                if term["value"] is None or term["is_rule"]
                else f"{name} = {_short(term['value'])}"
            )
            yield label, evidence, "" if term["status"] == "known" else term["status"]


def _footnotes(row: dict[str, Any]) -> list[str]:
    rules = [term for term in row["terms"] if term["is_rule"]][:_WORDED_RULES]
    notes = [f"{printable(rule['term'])}: {printable(rule['value'])}." for rule in rules]
    for status in ("missing", "unseen"):
        if names := [printable(t["term"], 30) for t in row["terms"] if t["status"] == status]:
            more = f" and {len(names) - 8} more" * (len(names) > 8)
            notes.append(f"{status.capitalize()}: {', '.join(names[:8])}{more}.")
    return notes


def _short(value: str) -> str:
    def shortened(cell: str) -> str:
        try:
            return f"{float(cell):.6g}" if "." in cell and len(cell) > 9 else cell
        except ValueError:
            return cell

    return printable(" & ".join(map(shortened, value.split(" & "))), 36)


def _more(rows: list[dict[str, Any]], total: int) -> list[str]:
    return [f"And {total - len(rows):,} more rows: index the explanation to see one."] * (
        total > len(rows)
    )


def _numbers(evidence: list[float | None]) -> list[float]:
    return [-math.inf if value is None else value for value in evidence]


def _gap(evidence: list[float], chosen: int, rival: int) -> float:
    return 0.0 if evidence[chosen] == evidence[rival] else evidence[chosen] - evidence[rival]
