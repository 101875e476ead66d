import numpy as np

from outgrow.cli.job.features import Choice, choose_features
from outgrow.cli.job.roles import Roles
from outgrow.io.tables import read_table


def test_image_paths_count_from_the_data_file(tmp_path):
    (tmp_path / "cat.png").touch()
    (tmp_path / "data.csv").write_text("picture,llm\ncat.png,a\n,b\ncat.png,a\n")
    features = choose_features(read_table(tmp_path / "data.csv"), Roles(("llm",)), Choice())
    assert features.X["picture"].to_pylist() == [str(tmp_path / "cat.png"), None, str(tmp_path / "cat.png")]


def test_a_forgotten_gold_column_is_no_feature(tmp_path):
    (tmp_path / "data.csv").write_text("x,llm,Gold\n1,a,a\n2,b,\n3,a,\n")
    features = choose_features(read_table(tmp_path / "data.csv"), Roles(("llm",)), Choice())
    assert (features.X.column_names, "--gold" in features.left_out["Gold"]) == (["x"], True)


def test_a_counter_is_known_from_a_thin_sample(tmp_path):
    (tmp_path / "data.csv").write_text("n,x,llm\n" + "".join(f"{row + 7},{row * row},a\n" for row in range(1000)))
    sample = read_table(tmp_path / "data.csv").take(np.array([3, 250, 251, 990]))
    assert choose_features(sample, Roles(("llm",)), Choice()).left_out == {"n": "a row number"}
