"""torch devices give NumPy's results, whatever precision the user has set. The CUDA cases skip without a GPU."""

import io
import json
import pickle
import sys
from contextlib import contextmanager, nullcontext
from functools import cache

import numpy as np
import pytest
from PIL import Image

import outgrow
from outgrow import KernelStudent, StudentClassifier, StudentRegressor
from outgrow.errors import OutgrowError
from outgrow.features.encoders.hub import SAFETENSORS, locate
from outgrow.features.encoders.sentences import SentenceEncoder
from outgrow.features.encoders.vision import VisionEncoder
from outgrow.spectral import basis
from outgrow.spectral.backend import Backend, full_precision, to_host
from outgrow.spectral.kernels import KERNELS
from outgrow.student import weak
from outgrow.workflow import dataset

torch = pytest.importorskip("torch")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
ROWS = 1500


@contextmanager
def tf32():
    torch.set_float32_matmul_precision("high")
    try:
        yield
        assert torch.get_float32_matmul_precision() == "high"
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.fixture(
    params=[
        ("cpu:0", "default"),  # The name "cpu" selects NumPy, and this one torch.
        ("cpu:0", "autocast"),
        *(pytest.param(("cuda", mode), marks=needs_cuda) for mode in ("default", "autocast", "tf32")),
    ],
    ids="-".join,
)
def setting(request):
    """A device, and a context in which the user has lowered torch's precision on it."""
    device, mode = request.param
    return device, {"default": nullcontext(), "autocast": torch.autocast(device.partition(":")[0]), "tf32": tf32()}[
        mode
    ]


@pytest.fixture(autouse=True)
def large_job(monkeypatch):
    """Small data take the paths of large data: float32 sums, and rows outside the sample."""
    monkeypatch.setattr(basis, "SMALL_JOB", 0)
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 600)
    monkeypatch.setattr(weak, "LANDMARKS", 128)


@cache
def problem(width=24):
    """Features, a biased and noisy teacher, and gold on every tenth row. Rows from ROWS on are new."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((ROWS + 500, width), np.float32)
    truth = X[:, 0] + np.sin(X[:, 1].astype(float))
    teacher = truth + 0.7 * X[:, 2] + 0.3 * rng.standard_normal(len(X))
    return X, teacher, np.where(np.arange(len(X)) % 10, np.nan, truth)


def placed(device, as_tensors):
    """How to hand an array over, and the estimator's `device`."""
    return (lambda array: torch.asarray(array, device=device), None) if as_tensors else (np.asarray, device)


@pytest.mark.parametrize("as_tensors", [False, True])
@pytest.mark.parametrize(("width", "intercept"), [(24, True), (8, False)])  # The second whitens some landmarks.
def test_the_kernel_student_matches_numpy(setting, as_tensors, width, intercept):
    (X, teacher, gold), (device, precision) = problem(width), setting
    put, argument = placed(device, as_tensors)
    options = {"landmarks": 128, "fit_intercept": intercept, "random_state": 0}
    expected = KernelStudent(**options).fit(X[:ROWS], teacher[:ROWS], gold[:ROWS])
    with precision:
        student = KernelStudent(**options, device=argument).fit(put(X[:ROWS]), put(teacher[:ROWS]), put(gold[:ROWS]))
        predicted, held_out = student.predict(put(X[ROWS:])), student.leave_one_out(put(X[:ROWS]), teacher[:ROWS])
    assert student._expansion.dtype == "float32"
    assert student._modes.vectors.device.type == torch.device(device).type
    assert predicted.device == put(X).device
    np.testing.assert_allclose(to_host(predicted), expected.predict(X[ROWS:]), atol=2e-4)
    np.testing.assert_allclose(held_out, expected.leave_one_out(X[:ROWS], teacher[:ROWS]), atol=2e-4)
    pickled = pickle.dumps(student)
    assert b"torch" not in pickled
    np.testing.assert_allclose(pickle.loads(pickled).predict(X[ROWS:]), to_host(predicted), atol=1e-4)


@needs_cuda
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_matches_numpy_on_cuda(kernel):
    X, teacher, _ = problem()
    expected, student = (
        KernelStudent(kernel, "median", 128, random_state=0, device=device).fit(X[:ROWS], teacher[:ROWS])
        for device in (None, "cuda")
    )
    np.testing.assert_allclose(student.predict(X[ROWS:]), expected.predict(X[ROWS:]), atol=1e-3)


def whole_job(estimator, put, device, folder):
    """Every number that a fit, more gold, an evaluation, a saved file and a pickle give."""
    X, teacher, gold = problem()
    if estimator is StudentClassifier:
        teacher, gold = (teacher > 0) * 1.0, np.where(np.isnan(gold), np.nan, gold > 0)
    first = np.where(np.arange(ROWS) % 20, np.nan, gold[:ROWS])
    model = estimator(device=device, random_state=0).fit(put(X[:ROWS]), put(teacher[:ROWS]), gold=put(first))
    more, new = model.with_gold(put(gold[:ROWS])), put(X[ROWS:])
    more.save(folder / "model.outgrow")
    models = {"fit": model, "more gold": more, "pickled": pickle.loads(pickle.dumps(more))}
    models["loaded"] = outgrow.load(folder / "model.outgrow").set_params(device=device)
    method = "predict_proba" if estimator is StudentClassifier else "predict_interval"
    results = {name: getattr(each, method)(new) for name, each in models.items()}
    results["labels"] = more.annotation_.confidence if estimator is StudentClassifier else more.labels_
    verdicts = [*more.verdict_.values(), *more.evaluate(new, put(teacher[ROWS:]), put(gold[ROWS:])).values()]
    return results | {"gains": [verdict.gain for verdict in verdicts]}


@pytest.mark.parametrize("as_tensors", [False, True])
@pytest.mark.parametrize("estimator", [StudentClassifier, StudentRegressor])
def test_the_whole_job_matches_numpy(setting, as_tensors, estimator, tmp_path):
    device, precision = setting
    expected = whole_job(estimator, np.asarray, None, tmp_path)
    with precision:
        results = whole_job(estimator, *placed(device, as_tensors), tmp_path)
    for name, result in results.items():
        np.testing.assert_allclose(result, expected[name], atol=2e-4, err_msg=name)


def test_precision_settings_are_restored_after_an_error_and_stay_inherited(monkeypatch):
    matmul = torch.backends.cuda.matmul
    matmul.fp32_precision = "none"
    monkeypatch.setattr(torch.backends, "fp32_precision", "tf32")
    with pytest.raises(ValueError, match="ieee"), full_precision(torch.ones(1)):
        raise ValueError(matmul.fp32_precision)
    assert matmul.fp32_precision == "tf32"
    torch.backends.fp32_precision = "ieee"
    assert matmul.fp32_precision == "ieee"


def test_a_device_without_float64_is_refused_and_its_tensors_are_fitted_on_the_host(monkeypatch):
    """torch's CPU device stands in for Apple's MPS, which raises this TypeError."""
    X, teacher, _ = problem()
    empty, tensor = torch.empty, torch.asarray(X)

    def empty_without_float64(*shape, dtype=None, **options):
        if dtype == torch.float64:
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
        return empty(*shape, dtype=dtype, **options)

    monkeypatch.setattr(torch, "empty", empty_without_float64)
    monkeypatch.setattr("array_api_compat.torch.empty", empty_without_float64)
    for model in (KernelStudent(landmarks=128, random_state=0), StudentRegressor(random_state=0)):
        expected = model.fit(X, teacher).predict(X)
        np.testing.assert_allclose(model.fit(tensor, teacher).predict(tensor), expected, atol=2e-4)
        with pytest.raises(OutgrowError, match="cannot compute in float64 on device 'cpu:0'"):
            model.set_params(device="cpu:0").fit(X, teacher)


def test_a_device_without_torch_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(OutgrowError, match=r'needs torch.*pip install "\.\[gpu\]"'):
        Backend.choose(None, "cuda")


@pytest.fixture(scope="module")
def encoders(tmp_path_factory):
    """A text encoder and a convolutional image encoder with random weights, wide enough for TF32 to be used."""
    transformers, tokenizers = pytest.importorskip("transformers"), pytest.importorskip("tokenizers")
    torch.manual_seed(0)
    text, vision = tmp_path_factory.mktemp("text"), tmp_path_factory.mktemp("vision")
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    transformers.BertModel(transformers.BertConfig(**sizes, initializer_range=0.2)).save_pretrained(text)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(digit): digit for digit in range(10)}, "0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(text / "tokenizer.json"))
    transformers.ResNetModel(transformers.ResNetConfig(hidden_sizes=[64, 64], depths=[1, 1])).save_pretrained(vision)
    (vision / "preprocessor_config.json").write_text(json.dumps({"size": 32}))
    return SentenceEncoder.of(locate(str(text))), VisionEncoder.of(locate(str(vision), weights=SAFETENSORS))


def test_encoders_give_the_vectors_of_the_cpu(setting, encoders):
    (device, precision), (text, vision), rng = setting, encoders, np.random.default_rng(0)
    texts = [" ".join(map(str, rng.integers(10, size=length))) for length in range(30, 45)]
    files = [io.BytesIO() for _ in range(8)]
    for file in files:
        Image.fromarray(rng.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(file, "PNG")
    with precision:
        text_vectors, image_vectors = text.embed(texts, device), vision.embed(files, io.BytesIO.getvalue, device)
    np.testing.assert_allclose(text_vectors, text.embed(texts), atol=5e-6)
    np.testing.assert_allclose(image_vectors, vision.embed(files, io.BytesIO.getvalue), atol=5e-6)
