from xml.etree import ElementTree

import numpy as np
import pytest

from outgrow import OutgrowError
from outgrow.report import draw_figures, render_report


def elements(figure, name):
    return ElementTree.fromstring(figure.svg).findall(f".//{{*}}{name}")


def across(element, attribute):
    return float(element.get(attribute).removesuffix("%"))


@pytest.mark.parametrize("job", ["classes", "numbers", "panel"])
def test_each_figure_is_the_pages_own_and_saves_as_svg(request, job, tmp_path):
    model = request.getfixturevalue(job).model
    page, figures = render_report(model).html, draw_figures(model)
    assert {"verdicts", "corpus", "signal", "kept", "curve", "teachers"} <= set(figures)
    for figure in figures.values():
        figure.save(tmp_path / "figure.svg")
        assert ElementTree.parse(tmp_path / "figure.svg").find("{*}title").text == figure.title
        assert figure.marks in page
        assert figure.marks in figure._repr_svg_()
    with pytest.raises(OutgrowError, match=r"must end in \.svg"):
        figures["corpus"].save(tmp_path / "figure.png")


@pytest.mark.parametrize("job", ["classes", "numbers"])
def test_the_intervals_are_drawn_to_scale(request, job):
    model = request.getfixturevalue(job).model
    figure = draw_figures(model)["verdicts"]
    lines = elements(figure, "line")
    zero = next(across(line, "x1") for line in lines if line.get("stroke-width") == "1.5")
    bars = [line for line in lines if line.get("stroke-opacity")]
    drawn = [
        [across(bar, "x1"), across(dot, "cx"), across(bar, "x2")]
        for bar, dot in zip(bars, elements(figure, "circle"), strict=False)
    ]
    true = np.array([[verdict.low, verdict.gain, verdict.high] for verdict in model.verdict_.values()])
    assert np.allclose((np.array(drawn) - zero) / (drawn[0][2] - zero), true / true[0, 2], atol=1e-3)


def test_the_confusion_points_from_the_teacher_to_the_truth(classes):
    labels = " ".join(each.text or "" for each in elements(draw_figures(classes.model)["confusion"], "text"))
    assert labels.count("Says") == labels.count("Says $x$ & {{ 7*7 }},") > 0


def test_teachers_come_best_first_and_without_gold_only_agree(panel):
    names = [each.text for each in elements(draw_figures(panel.model)["teachers"], "text") if "judge" in str(each.text)]
    best = min(panel.model.assessment_.teachers, key=lambda each: each.error)
    assert len(names) == 13
    assert names[0].startswith(best.name)
    figures = draw_figures(panel.with_gold([]))
    assert "agreement" in figures["teachers"].title
    assert not {"verdicts", "confusion", "recall", "slices"} & set(figures)


def test_figures_can_leave_out_category_values(classes):
    assert "secret" in draw_figures(classes.model)["slices"].svg
    assert not any("secret" in figure.svg for figure in draw_figures(classes.model, rows=False).values())
