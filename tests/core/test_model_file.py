import io
import json
import pickle
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import KINDS, draw

import naively
from naively import InputError, ModelFileError, NaiveBayes
from naively.files.tagged import pack, unpack
from naively.mail.mailboxes import Message
from naively.mail.spam_filter import SpamFilter
from naively.model.state import from_state, to_state

RELEASED = Path(__file__).parent.parent / "models"


@pytest.fixture
def saved(tmp_path):
    X, y, _ = draw("poisson", 0, columns=len(KINDS))
    NaiveBayes(tune=False, kinds=dict(enumerate(KINDS.values()))).fit(X + 1, y).save(tmp_path / "m")
    return tmp_path / "m", X + 1


def rewrite(path, change):
    """Edit the members of a model file, and give it valid checksums again."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.nb")), ids=lambda path: path.name)
def test_released_files_open_whole(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    model = naively.load(path)
    assert_allclose(model.predict_proba(expected["X"]), expected["probabilities"], 1e-9)
    model.partial_fit(expected["X"], expected["y"])
    assert_allclose(model.predict_proba(expected["X"]), expected["after_update"], 1e-9)


def test_a_text_saved_without_weights_for_its_length_is_tuned_again():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 1500)
    texts = [" ".join(f"w{n}" for n in random.integers(0, 60, 8) + 20 * k) for k in y]
    model = NaiveBayes(kinds=("text", "words")).fit(texts[:1000], y[:1000])
    expected, state = model.predict_proba(texts), to_state(model._model)
    (own,) = state["weights"]["of_terms"]
    own["values"] = own["values"][:36]
    model._model = from_state(state)
    assert_allclose(model.predict_proba(texts), expected)
    tuned_on = model._model.history.tuned
    assert model.partial_fit(texts[1000:], y[1000:])._model.history.tuned > tuned_on


@pytest.mark.parametrize("path", sorted(RELEASED.glob("mail/*.nb")), ids=lambda path: path.name)
def test_released_mail_filters_open_whole(path):
    expected, spam_filter = json.loads(path.with_suffix(".json").read_text()), SpamFilter(path)
    messages = [Message("", text.encode()) for text in expected["messages"]]
    assert_allclose([spam_filter.score_one(m.raw) for m in messages], expected["p_spam"], 1e-9)
    assert spam_filter.teach(zip(messages, expected["labels"], strict=True)) == {"unchanged": 4}


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps(print), npy(np.ones(3))])
def test_a_foreign_file(content, tmp_path):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(ModelFileError, match="not a naively model"):
        naively.load(tmp_path / "m")


def test_a_newer_file(saved):
    rewrite(saved[0], lambda members: members.update({"naively.json": '{"format": 3}'}))
    with pytest.raises(ModelFileError, match="format 3, from a newer naively"):
        naively.load(saved[0])


def test_damage_is_refused_or_harmless(saved):
    path, X = saved
    whole, expected = path.read_bytes(), naively.load(path).predict_proba(X)
    random = np.random.default_rng(0)
    for place in random.integers(0, len(whole), 150):
        flipped = whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            path.write_bytes(content)
            try:
                assert_allclose(naively.load(path).predict_proba(X), expected, 0)
            except ModelFileError as error:
                assert str(path) in str(error)


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a[:-1],
        lambda a: a[..., :-1],
        lambda a: a[None],
        lambda a: a - 10**6,
        lambda a: a.astype(object),
        lambda a: a * np.nan,
        lambda a: a.astype("f4"),
        lambda a: a.astype(str),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_inconsistent_arrays_never_reach_a_kernel(saved, change):
    path, X = saved
    whole, refused = path.read_bytes(), 0
    names = [name for name in zipfile.ZipFile(path).namelist() if name.endswith(".npy")]
    for name in names:
        path.write_bytes(whole)
        rewrite(
            path, lambda m, name=name: m.update({name: npy(change(np.load(io.BytesIO(m[name]))))})
        )
        try:
            assert_allclose(naively.load(path).predict_proba(X).sum(axis=1), 1)
        except InputError:
            refused += 1
    assert refused > len(names) / 2


def content_of(path):
    with zipfile.ZipFile(path) as archive:
        header, *members = archive.namelist()
        arrays = {member[:-4]: np.load(io.BytesIO(archive.read(member))) for member in members}
        return {k: unpack(v, arrays) for k, v in json.loads(archive.read(header)).items()}


def write(path, content):
    arrays = {}
    header = json.dumps({name: pack(value, arrays) for name, value in content.items()})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("naively.json", header)
        for name, array in arrays.items():
            archive.writestr(f"{name}.npy", npy(array))
    return path


def places(value, route=()):
    """Yield the container, key and dotted route of every value inside."""
    for key in value if isinstance(value, dict) else range(len(value)):
        if not isinstance(value, tuple):
            yield value, key, ".".join(map(str, (*route, key)))
        if isinstance(value[key], dict | list | tuple):
            yield from places(value[key], (*route, key))


def assert_refused_in_little_memory(path):
    naively.load(RELEASED / "1-GaussianNB.nb")  # imports take memory too
    tracemalloc.start()
    try:
        with pytest.raises(ModelFileError, match="damaged") as refusal:
            naively.load(path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
        assert not isinstance(refusal.value.__cause__, MemoryError)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("descr", "shape"),
    [("<f8", (2**27,)), ("<U99999999", (3,)), ("<U0", (2**24,)), ("<f8", (2**24, 0))],
)
def test_an_array_cannot_claim_more_than_it_holds(descr, shape, saved):
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    rewrite(saved[0], lambda members: members.update({"more.npy": buffer.getvalue()}))
    assert_refused_in_little_memory(saved[0])


def test_a_compressed_member_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "m", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("naively.json", b" " * 25_000_000)
        archive.infolist()[0].file_size = 10
    assert_refused_in_little_memory(tmp_path / "m")


@pytest.mark.parametrize(
    ("key", "packed"),
    [
        ("messages", {"scattered": [[2**27], [0], [1.0]]}),
        ("statistics", {"tuple": {"scattered": [[2**20], [0], [1.0]]}}),
        ("messages", {"array": "a0"}),
    ],
)
def test_a_short_header_cannot_make_large_or_shared_values(key, packed, saved):
    def change(members):
        members["naively.json"] = json.dumps(json.loads(members["naively.json"]) | {key: packed})

    rewrite(saved[0], change)
    assert_refused_in_little_memory(saved[0])


ONE_RULE = {
    "starts": np.array([0, 1]),
    "axes": np.array([0]),
    "masks": np.array([4]),
    "children": np.array([[-1, -2]]),
}


@pytest.mark.parametrize(
    ("name", "route", "change"),
    [
        ("1-MultinomialNB", "schema.width", lambda _: 2**25),
        ("1-MultinomialNB", "schema.owner", lambda _: "GaussianNB"),
        ("1-GaussianNB", "settings.smoothing.var_smoothing", lambda _: ""),
        ("1-GaussianNB", "settings.uses_priors", lambda _: np.ones(2)),
        ("1-CategoricalNB", "settings.smoothing.min_categories", lambda _: 2**31),
        ("1-CategoricalNB", "terms.0.1.rules", lambda _: ONE_RULE),
        ("1-CategoricalNB", "statistics.0.levels", lambda _: []),
        ("2-card", "settings.smoothing.alpha", lambda _: [1.0]),
        ("2-card", "settings.decision.positive", lambda _: np.ones(2)),
        ("2-card", "schema.target", lambda _: ("y", 99)),
        ("2-card", "schema.written.4", lambda _: "\ud800"),
        ("2-card", "schema.types", lambda old: (*old[:4], "number", *old[5:])),
        ("2-card", "history.planned", lambda _: np.inf),
        ("2-card", "parameters.ties", lambda _: np.array(["a", "b"])),
        ("2-card", "terms.0.1.outer", lambda old: old.astype(str)),
        ("2-card", "terms.0.1.bins.tails", lambda old: old * np.inf),
        ("2-card", "statistics.0.counts", lambda old: old * 1e200),
        ("2-rules", "statistics.1.counts", lambda old: old * 1e200),
        ("2-rules", "statistics.1.vocabulary.hashes", lambda old: old.astype(float)),
        ("2-rules", "terms.1", lambda old: ("mail", old[1])),
        ("2-rules", "weights.scale", lambda _: 1e-320),
        ("2-rules", "weights.scale", lambda _: 2**63),
    ],
)
def test_a_value_that_would_fail_later_is_refused(name, route, change, tmp_path):
    naively.load(RELEASED / f"{name}.nb").save(tmp_path / "m")
    content = content_of(tmp_path / "m")
    ((container, key),) = [(own, key) for own, key, found in places(content) if found == route]
    container[key] = change(container[key])
    with pytest.raises(ModelFileError, match="damaged"):
        naively.load(write(tmp_path / "m", content))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["1-CategoricalNB", "1-GaussianNB", "1-paired", "2-card"])
def test_a_changed_structure_is_refused_or_works(name, tmp_path):
    rows, random = json.loads((RELEASED / f"{name}.json").read_text()), np.random.default_rng(0)
    values = [
        None,
        True,
        -1,
        0.5,
        2**63,
        10**400,
        np.nan,
        "",
        "x",
        [],
        [[1]],
        (),
        {},
        {0: 1},
        np.ones(2),
    ]
    for _ in range(40):
        found = list(places(content := content_of(RELEASED / f"{name}.nb")))
        container, key, route = found[random.integers(len(found))]
        container[key] = values[random.integers(len(values))]
        print(route, container[key])  # the last line names the change that failed
        with suppress(InputError):
            model = naively.load(write(tmp_path / "m", content))
            assert_allclose(model.predict_proba(rows["X"]).sum(axis=1), 1)
            str(model.explain(rows["X"])), str(model.summary())
            model.partial_fit(rows["X"], rows["y"]).save(tmp_path / "m")


def test_a_cost_too_large_for_a_float():
    with pytest.raises(InputError, match="finite number"):
        NaiveBayes(tune=False, costs={0: 10**400}).fit([[1], [2]], [0, 1])


def test_large_settings_that_are_mostly_zeros_still_load(tmp_path):
    costs, X = np.eye(300)[::-1], np.arange(300.0)[:, None]
    NaiveBayes(tune=False, kinds="multinomial", costs=costs).fit(X, range(300)).save(tmp_path / "m")
    assert_allclose(naively.load(tmp_path / "m").costs, costs)


@pytest.mark.parametrize("weight", [1e-300, 1e100])
def test_extreme_sample_weights_still_load(weight, tmp_path):
    X, y, _ = draw("poisson", 0)
    model = NaiveBayes().fit(X, y, np.full(len(y), weight))
    model.save(tmp_path / "m")
    assert_allclose(naively.load(tmp_path / "m").predict_proba(X), model.predict_proba(X))


def test_a_date_format_that_cannot_be_used(tmp_path):
    content = content_of(RELEASED / "2-card.nb")
    content["schema"]["written"][4] = "%d/%m/%Y %I"
    with pytest.raises(InputError, match="date format"):
        naively.load(write(tmp_path / "m", content)).predict(
            json.loads((RELEASED / "2-card.json").read_text())["X"]
        )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_equal_bins_over_the_widest_range_load(tmp_path):
    X, y = [[-1.7e308], [1.7e308]] * 5, [0, 1] * 5
    NaiveBayes(tune=False, kinds=("binned", "width", 3)).fit(X, y).save(tmp_path / "m")
    assert naively.load(tmp_path / "m").predict(X).tolist() == y


def test_the_file_holds_no_rows_and_no_identifiers(tmp_path):
    sizes = []
    for rows in (100, 10_000):
        X = {"id": [f"person{i}" for i in range(rows)], "x": np.arange(rows) * 1.5}
        NaiveBayes(tune=False).fit(X, np.arange(rows) % 2).save(tmp_path / "m")
        assert b"person" not in (tmp_path / "m").read_bytes()
        sizes.append((tmp_path / "m").stat().st_size)
    assert sizes[0] == sizes[1]


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    path, _ = saved
    model, before = naively.load(path), path.read_bytes()
    monkeypatch.setattr("os.fsync", lambda _: (_ for _ in ()).throw(OSError(28, "No space left")))
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    with pytest.raises(InputError, match="cannot hold"):
        NaiveBayes(tune=False).fit([[1], [2]], [frozenset("a"), frozenset("b")]).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_model_mapped_read_only_can_still_learn(saved):
    path, X = saved
    joblib.dump(naively.load(path), path.with_suffix(".joblib"))
    model = joblib.load(path.with_suffix(".joblib"), mmap_mode="r")
    assert model.partial_fit(X[:1], [0]).class_count_.tolist() == [21, 20, 20]
