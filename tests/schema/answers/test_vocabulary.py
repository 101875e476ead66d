import numpy as np
import pytest

from outgrow import OutgrowError

from stages import fit_classes

USUAL = ["positive", "negative"] * 200


def classes_of(y, gold=None):
    return fit_classes(y, gold).classes.tolist()


@pytest.mark.parametrize(
    "names",
    [
        ["C", "C+", "C++", "C#", "C-"],
        ["A", "A*", "A-", "A+"],
        ["-1", "1", "0"],
        ["+", "-"],
        ["None", "007", "7", "1.1", "1.10"],
        [".NET", "NET"],
        ["spam", "not spam"],
        ["(0, 5]", "(5, 10]", "<5", ">5"],
        ["Iran", "Iraq", "Gambia", "Zambia", "Austria", "Australia"],
        ["typical", "atypical", "class_10", "class_11", "stage ii", "stage iii"],
        ["Peru", "Saint Vincent and the Grenadines", "Korea, Republic of"],
        ["positive", "very positive", "unknown", "other", "cannot log in", "unable_to_verify_identity"],
        ["supports", "not enough info"],
        ["Class: A", "Class: B"],
    ],
)
def test_different_classes_stay_apart_however_rare(names):
    for common in names:
        assert len(classes_of([common] * 200 + names)) == len(names)


@pytest.mark.parametrize(
    "stray",
    [
        "I'm sorry, but I can't help with that.",
        "Cannot determine",
        "The review is about a toaster.",
        "not positive",
        "The answer is not positive.",
        "positive or negative",
        "The answer is unclear.",
        "N/A",
        "postive",
        "Label: positive",
        "Positive. The writer loves it.",
        '{"error": "timeout"}',
    ],
)
def test_what_is_plainly_no_class_makes_none(stray):
    assert classes_of([*USUAL, stray]) == ["negative", "positive"]


def test_a_recurring_neighbour_is_no_typo():
    assert classes_of(["contact"] * 1_000 + ["contract"] * 5) == ["contact", "contract"]


def test_a_frequent_refusal_is_a_class_only_if_gold_uses_it():
    y = ["yes", "no", "cannot say"] * 50
    assert classes_of(y) == ["no", "yes"]
    assert classes_of(y, ["cannot say"] + [None] * 149) == ["cannot say", "no", "yes"]


def test_sentences_are_classes_where_all_answers_are_such():
    names = ["I would buy it again.", "I would not buy it again.", "It is too early for me."]
    assert classes_of(names * 10) == sorted(names)


@pytest.mark.parametrize(
    "form", ["{}. The review number {} says so.", '{{"label": "{}", "id": {}}}', "Label: {}\nBecause of point {}."]
)
def test_classes_are_found_when_no_answer_is_bare(form):
    assert classes_of([form.format(label, row) for row, label in enumerate(USUAL)]) == ["negative", "positive"]


def test_the_commonest_spelling_is_returned():
    assert classes_of(["Yes", "yes", "Yes", " No ", "no.", " No "]) == ["No", "Yes"]


def test_na_is_blank_unless_it_could_be_a_class():
    assert classes_of(["cat", "dog", "NA"], ["NA", "dog", "NA"]) == ["cat", "dog"]
    assert classes_of(["EU", "AS", "EU"], ["NA", "AS", "NA"]) == ["AS", "EU"]
    regions = ["EU", "AS", "NA"]
    with pytest.raises(OutgrowError, match=r"Row 2 of the teacher is 'NA'.* a class or a blank"):
        classes_of(regions)
    assert fit_classes(regions, classes=regions).teachers(regions)[0].tolist() == [1, 0, 2]
    assert fit_classes(regions, classes=regions[:2]).teachers(regions)[0].tolist() == [1, 0, -1]


def test_leading_zeros_lost_from_gold_are_questioned():
    with pytest.raises(OutgrowError, match="'7' where the teacher has '007'"):
        classes_of(["007", "100"], [7, 100])


def test_minus_one_abstains_among_several_teachers():
    votes = np.array([[0, -1], [1, 1], [-1, 0]])
    codec = fit_classes(votes, [0, 1, None])
    assert codec.classes.tolist() == [0, 1]
    assert "-1 (2)" in codec.notes[0]
    assert classes_of(votes, [0, 1, -1]) == classes_of(votes[:, 0]) == [-1, 0, 1]
    assert classes_of(np.array([[1, -1], [-1, -1], [1, 1]])) == [-1, 1]


@pytest.mark.parametrize("filler", [-1, "None"])
def test_gold_padded_with_a_marker_is_questioned(filler):
    with pytest.raises(OutgrowError, match="leave those rows blank"):
        classes_of([0, 1] * 50, [0, 1] * 5 + [filler] * 90)


@pytest.mark.parametrize(
    "y",
    [
        np.random.default_rng(0).normal(size=10),
        np.random.default_rng(0).normal(size=300).round(1),
        [str(x) for x in np.random.default_rng(0).normal(size=50)],
        [f"the parcel number {row} arrived late again" for row in range(30)],
        [f"user{row}" for row in range(60_000)],
        np.arange(500),
    ],
)
def test_free_text_and_measurements_are_named(y):
    with pytest.raises(OutgrowError, match="Unknown label type"):
        classes_of(y)


def test_a_thousand_classes_in_a_long_tail():
    y = [f"intent_{code}" for code in range(1_000) for _ in range(1 + 100 // (code + 1))]
    assert classes_of(y) == sorted(set(y))


def with_stray_gold(common, stray, times=1):
    teacher = [common, "other"] * 20
    return teacher, [*teacher[:7], *[stray] * times, *[None] * (33 - times)]


@pytest.mark.parametrize(
    ("common", "typo"),
    [("polite", typo) for typo in ("polte", "politee", "ploite", "polute", "olite")]
    + [("yes", "yse"), ("spam", "Spm"), ("not spam", "notspam"), ("négatif", "negatif")],
)
def test_a_typo_in_gold_is_asked_about(common, typo):
    teacher, gold = with_stray_gold(common, typo, 2)
    for given in ({"gold": gold}, {"picked_gold": gold}):
        with pytest.raises(OutgrowError, match=f"Row 7 of .* is '{typo}'.* slip for '{common}'.*`classes`"):
            fit_classes(teacher, **given)
    assert typo in fit_classes(teacher, gold, classes=[common, typo, "other"]).classes
    assert typo in fit_classes(*with_stray_gold(common, typo, 3)).classes


@pytest.mark.parametrize(
    "pair", ["A/B", "AA/AAA", "AB/BA", "cat/car", "Iran/Iraq", "1001/1002", "class1/class2", "type A/type B", "A/A+"]
)
def test_short_names_and_codes_are_no_typos(pair):
    common, rare = pair.split("/")
    assert set(fit_classes(*with_stray_gold(common, rare)).classes) == {common, rare, "other"}
