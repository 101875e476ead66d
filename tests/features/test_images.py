import io
import json

import numpy as np
import pytest
from PIL import Image

from outgrow.errors import OutgrowError
from outgrow.features.encoders import networks
from outgrow.features.encoders.hub import ModelFiles
from outgrow.features.encoders.vision import VisionEncoder

from stages import featurize


def png(picture, **options):
    file = io.BytesIO()
    picture.save(file, "PNG", **options)
    return file.getvalue()


def noise(seed, shape=(30, 45, 3)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, shape, np.uint8))


@pytest.fixture(scope="module")
def vision(tmp_path_factory):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("vision")
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 16, "patch_size": 8}
    model = transformers.Dinov2Model(transformers.Dinov2Config(**sizes, initializer_range=0.3)).eval()
    model.save_pretrained(folder)
    preparation = {"size": {"shortest_edge": 20}, "do_center_crop": True, "crop_size": {"height": 16, "width": 16}}
    preparation |= {"resample": 3, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.3, 0.25]}
    (folder / "preprocessor_config.json").write_text(json.dumps(preparation))
    return str(folder), model, transformers.BitImageProcessorPil(**preparation)


def test_paths_and_bytes_give_transformers_vectors(vision, tmp_path):
    folder, model, processor = vision
    pictures = [noise(0), noise(1, (50, 21, 3)), noise(2, (9, 9)), noise(0)]
    paths = [tmp_path / f"{index}.png" for index in range(4)]
    for picture, path in zip(pictures, paths, strict=True):
        picture.save(path)
    expected = model(**processor(pictures, return_tensors="pt")).pooler_output.detach().numpy()
    featurizer = featurize({"photo": paths}, encoder=folder)
    assert featurizer.used == {"photo": "image"}
    for cells in (paths, [png(picture) for picture in pictures], pictures):
        Z = featurizer.transform({"photo": [*cells, None]})
        np.testing.assert_allclose(Z, [*networks.unit_rows(expected), np.zeros(8)], atol=5e-3)


def test_an_unreadable_image_is_named(vision, tmp_path):
    good = png(noise(0))
    featurizer = featurize({"photo": [good, png(noise(1))]}, encoder=vision[0])
    with pytest.raises(OutgrowError, match=r"row 3: .* in column 'photo' cannot be read as an image"):
        featurizer.transform({"photo": [good, None, good, good[:200]]})
    with pytest.raises(OutgrowError, match=r"row 0: .*gone.png' .* cannot be read as an image \(no such file"):
        featurizer.transform({"photo": [str(tmp_path / "gone.png")]})


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.setattr(networks, "has_transformers", lambda: False)
    with pytest.raises(OutgrowError, match=r'pip install "\.\[images\]"'):
        featurize({"photo": [png(noise(0)), png(noise(1))]})


def test_pictures_are_seen_as_a_viewer_shows_them():
    pixels = VisionEncoder("", "", 0, 8, 0, 1).pixels
    upright = noise(0, (8, 8, 3))
    exif = Image.Exif()
    exif[0x0112] = 3
    np.testing.assert_array_equal(pixels(png(upright.rotate(180), exif=exif)), upright)
    assert pixels(png(Image.new("RGBA", (8, 8)))).min() == 255
    ramp = np.arange(64, dtype=np.uint16).reshape(8, 8) * 1000
    assert len(np.unique(pixels(png(Image.fromarray(ramp))))) == 64


def convnext(folder, size):
    preparation = {"size": size, "crop_pct": 0.875, "resample": 3}
    (folder / "config.json").write_text(json.dumps({"model_type": "convnext", "hidden_sizes": [8]}))
    (folder / "preprocessor_config.json").write_text(json.dumps(preparation))
    return VisionEncoder.of(ModelFiles("convnext", "", folder)), preparation


@pytest.mark.parametrize("edge", [224, 384])
def test_convnext_crops_only_small_pictures(tmp_path, edge):
    encoder, preparation = convnext(tmp_path, {"shortest_edge": edge})
    processor = pytest.importorskip("transformers").ConvNextImageProcessorPil(**preparation)
    expected = processor(noise(0), do_rescale=False, do_normalize=False)["pixel_values"][0]
    np.testing.assert_allclose(encoder.pixels(png(noise(0))), np.transpose(expected, (1, 2, 0)), atol=2)


def test_a_size_by_the_longest_edge_is_refused(tmp_path):
    with pytest.raises(OutgrowError, match="longest_edge"):
        convnext(tmp_path, {"longest_edge": 512})
