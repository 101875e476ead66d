from xml.etree import ElementTree

import numpy as np

from outgrow.report.charts import Axis, Key, Track, row_chart
from outgrow.report.svg import PALETTE, Figure
from outgrow.report.text import MINUS, clip, percent


def test_an_axis_holds_its_values_and_its_labels_read_back():
    rng = np.random.default_rng(0)
    for _ in range(300):
        values = (rng.normal(size=rng.integers(1, 4)) + rng.choice([0, 1e6])) * 10.0 ** rng.integers(-9, 12)
        axis = Axis.over(values.tolist())
        step = axis.ticks[1] - axis.ticks[0]
        assert len(axis.ticks) <= 6
        assert axis.ticks[0] - 1e-6 * step <= values.min() <= values.max() <= axis.ticks[-1] + 1e-6 * step
        labels = [float(axis.label(tick).replace(",", "").replace(MINUS, "-")) for tick in axis.ticks]
        assert np.allclose(labels, axis.ticks, rtol=0, atol=step / 100)


def test_a_small_share_is_not_written_as_nothing():
    assert [percent(share) for share in (0, 0.00002, 0.1234)] == ["0%", "0.002%", "12.3%"]


def test_any_name_gives_valid_xml_and_a_value_off_the_scale_is_no_dot():
    row = Track(clip("]]>\x00\ud800&" + "_é" * 500), "", [(Key("far", "ink"), 9.0)])
    root = ElementTree.fromstring(Figure("", "", *row_chart([row], Axis.over([0, 1]))).svg.encode())
    assert "]]>  &" in "".join(root.itertext())
    assert (len(root.findall(".//{*}circle")), len(root.findall(".//{*}path"))) == (0, 1)


def test_every_colour_meets_the_contrast_that_wcag_asks_of_text():
    def luminance(colour):
        parts = np.array(list(bytes.fromhex(colour[1:]))) / 255
        return np.where(parts <= 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]

    for role in set(PALETTE) - {"surface", "rule"}:
        for pair in zip(PALETTE[role], PALETTE["surface"], strict=True):
            dark, light = sorted(map(luminance, pair))
            assert (light + 0.05) / (dark + 0.05) >= 4.5, role


def test_a_crowded_axis_keeps_its_zero():
    _, marks = row_chart([Track("a", "b")], Axis((-2e6, 0.0, 2e6, 4e6, 6e6), ""))
    labels = [each.text for each in ElementTree.fromstring(f"<svg>{marks}</svg>").iter("text")]
    assert labels[2:] == [f"{MINUS}2,000,000", "0", "6,000,000"]
    assert percent(-0.0) == "0%"
