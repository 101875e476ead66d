"""The stored formats: model files, and the record in a run folder. Only what `RECORDS` lists can come out of a file.

A document is JSON. A record is {"record": name, field: value, ...}; a mapping is {"pairs": [[key, value], ...]}; an
array of numbers is {"array": its name in the safetensors file}; and one of words is {"words", "dtype", "codes"}.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.evidence import Design, Margin, Verdict
from outgrow.features.categories import CategoryFeatures
from outgrow.features.encoders.sentences import SentenceEncoder
from outgrow.features.encoders.vision import VisionEncoder
from outgrow.features.featurizer import Featurizer
from outgrow.features.images import ImageFeatures
from outgrow.features.ngrams import NgramFeatures
from outgrow.features.relations import RelationFeatures
from outgrow.features.scalars import DateFeatures, NumberFeatures
from outgrow.features.sparse import SparseFeatures
from outgrow.features.texts import TextFeatures
from outgrow.features.tuning import TunedFeatures
from outgrow.features.vectors import VectorFeatures
from outgrow.io.atomic import PathLike, replacing
from outgrow.io.container import FORMAT, read_container, write_container
from outgrow.io.folder import WORK
from outgrow.schema.answers.classes import ClassCodec
from outgrow.schema.answers.numbers import NumberCodec
from outgrow.schema.fields import Field, Schema
from outgrow.spectral.basis import Expansion
from outgrow.spectral.kernels import RBF, Linear, Polynomial
from outgrow.student.curve import Curve
from outgrow.student.outcome import Gold
from outgrow.student.panel import Panel
from outgrow.student.predictor import Predictor, View
from outgrow.student.space import Space
from outgrow.student.subspace import Subspace
from outgrow.student.task import Teachers
from outgrow.student.tasks.classification import Classification, ClassRule
from outgrow.student.tasks.ordinal import GradeRule, Grading
from outgrow.student.tasks.regression import NumberRule, Regression
from outgrow.student.weak import Member, Spectra
from outgrow.student.work import Work
from outgrow.workflow import migration
from outgrow.workflow.entries import Draw, Entry
from outgrow.workflow.ledger import Ledger
from outgrow.workflow.model import Fit, Model, Settings
from outgrow.workflow.roles import Roles
from outgrow.workflow.seen import Seen

MODEL, REPORT, SUMMARY = "model.outgrow", "report.html", "summary.json"
WORK_MODEL, RUN = f"{WORK}/work.outgrow", f"{WORK}/run.json"
SAMPLE = f"{WORK}/sample.parquet"  # the rows that the fit held, if they were not all


@dataclass(frozen=True)
class Saved:
    """What a model file holds: a model, or a whole fit.

    A fit from Python comes with the `teachers` of all its rows, if its sample is not all of them, and says whether
    the rows had a pandas index of their own, which is not saved.
    """

    content: Model | Fit
    teachers: Teachers = ()
    own_index: bool = False

    @property
    def model(self) -> Model:
        return self.content.model if isinstance(self.content, Fit) else self.content


@dataclass(frozen=True)
class Run:
    """What a run folder knows beside its last fit.

    roles    the columns that the fit was given
    labels   the name of the labelled table
    rows     how many it has
    sample   the numbers of those in SAMPLE, if there is one
    ignored  the columns given as --ignore
    ledgers  one for each data set that was fitted here, the latest first
    """

    roles: Roles
    labels: str
    rows: int
    sample: tuple[int, ...] | None
    ignored: tuple[str, ...]
    ledgers: tuple[Ledger, ...]


RECORDS: dict[str, tuple[Any, str]] = {
    "model file": (Saved, "content teachers own_index"),
    "model": (Model, "settings codec featurizer predictor verdicts seen roles"),
    "settings": (Settings, "task metric confidence classes encoder columns random_state seed effort"),
    "roles": (Roles, "teachers probabilities confidence gold picked_gold group"),
    "class answers": (ClassCodec, "names classes order usual is_listed"),
    "number answers": (NumberCodec, "names marks unit out_of"),
    "schema": (Schema, "fields names named left_out"),
    "field": (Field, "name kind convention unit lenient width"),
    "features": (Featurizer, "schema parts columns"),
    "number features": (NumberFeatures, "name offset magnitude sentinels has_blanks"),
    "date features": (DateFeatures, "name offset magnitude sentinels cycles has_blanks"),
    "category features": (CategoryFeatures, "name values has_rare has_blanks"),
    "embedding features": (VectorFeatures, "name mean"),
    "text features": (TextFeatures, "name encoder"),
    "ngram features": (NgramFeatures, "name terms idf"),
    "relation features": (RelationFeatures, "names layers"),
    "tuned features": (TunedFeatures, "names classes encoder folds"),
    "image features": (ImageFeatures, "name encoder"),
    "sparse features": (SparseFeatures, "columns kept scale directions"),
    "text encoder": (
        SentenceEncoder,
        "name revision weights tokens pooling prefix width inner keeps_end lower uncased",
    ),
    "image encoder": (VisionEncoder, "name revision shortest size resample width"),
    "predictor": (Predictor, "space panel views curve bend votes chosen rule"),
    "space": (Space, "centre scale low high bend main reach subspace"),
    "subspace": (Subspace, "centre directions limit"),
    "panel": (Panel, "task trust steady"),
    "classification": (Classification, "classes"),
    "regression": (Regression, "centre unit reach"),
    "grading": (Grading, "values"),
    "view": (View, "start stop expansion"),
    "expansion": (Expansion, "kernel origin landmarks coefficients intercept dtype"),
    "linear": (Linear, ""),
    "polynomial": (Polynomial, "gamma degree coef0"),
    "rbf": (RBF, "gamma"),
    "curve": (Curve, "knots mean scale"),
    "class rule": (ClassRule, "sharpness own_weight offsets head_start floors temperatures"),
    "number rule": (NumberRule, "own_weight change low high slack reach keep_wild exact commonest margins"),
    "margin": (Margin, "knots sizes"),
    "grade rule": (GradeRule, "task own_weight student_weights label_weights floors head_start"),
    "verdict": (
        Verdict,
        "outcome gain low high subject metric confidence gold_rows gold_groups look baseline teacher_error "
        "answered_gain alternatives more_labels reason unchanged kappas skipped focused",
    ),
    "seen": (Seen, "ids repeat among table rows"),
    "fit": (Fit, "model work gold ledger ids fingerprint"),
    "work": (Work, "seed total rows drawn panel teachers space z weights copies groups categories spectra"),
    "spectra": (Spectra, "members mean weight"),
    "member": (Member, "name start stop modes values signal"),
    "gold": (Gold, "truth design"),
    "design": (Design, "rows rates focus rounds suggested seen is_planned"),
    "ledger": (Ledger, "entries looks table"),
    "entry": (Entry, "row label source picked among status round chance id content stamp shown place draw"),
    "draw": (Draw, "batch place rate focus"),
    "run": (Run, "roles labels rows sample ignored ledgers"),
}
"""The format: each record's name, the class that it becomes, and its fields. The names on the left and the fields are
fixed. If an attribute is renamed, write "field=attribute". Any other change needs a new FORMAT and a migration."""

_FIELDS = {
    name: {field.partition("=")[0]: field.rpartition("=")[2] for field in fields.split()}
    for name, (_, fields) in RECORDS.items()
}
_NAMES = {kind: name for name, (kind, _) in RECORDS.items()}


def write_model(path: PathLike, saved: Saved) -> None:
    """A model without its work is for sharing, so the reasons for leaving columns out, which may quote cells, go."""
    if isinstance(model := saved.content, Model) and (schema := model.featurizer.schema):
        schema = replace(schema, left_out=dict.fromkeys(schema.left_out, "left out by the fit"))
        saved = replace(saved, content=replace(model, featurizer=replace(model.featurizer, schema=schema)))
    arrays: dict[str, np.ndarray] = {}
    write_container(path, pack(saved, arrays), arrays)


def read_model(path: PathLike) -> Saved:
    """A model file, or the one in a run folder."""
    version, document, arrays = read_container(Path(path, MODEL) if Path(path).is_dir() else path)
    try:
        return unpack(migration.model_file(version, document, arrays), arrays)
    except (KeyError, TypeError, AttributeError) as error:
        raise OutgrowError(f"{path} is damaged or is not an outgrow model: {error!r}. Fit the model again.") from error


def write_run(folder: Path, run: Run) -> None:
    with replacing(folder / RUN) as draft:
        draft.write_text(json.dumps({"version": FORMAT, **pack(run, {})}), encoding="utf-8")


def read_run(folder: Path) -> Run | None:
    try:
        document = json.loads((folder / RUN).read_text(encoding="utf-8"))
        if document["version"] <= FORMAT:
            return unpack(migration.run(document, folder / WORK), {})
    except FileNotFoundError:
        return None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise OutgrowError(
            f"{folder / RUN} is damaged, and it may hold labels from earlier sheets. "
            "Delete it, and fit again with each of those sheets as --gold-file."
        ) from error
    raise OutgrowError(f"{folder} was written by a newer outgrow. Upgrade outgrow, or use another folder.")


def pack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON, with each array of numbers moved into `arrays`."""
    if name := _NAMES.get(type(value)):
        fields = _FIELDS[name].items()
        return {"record": name} | {field: pack(getattr(value, attribute), arrays) for field, attribute in fields}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        words, codes = np.unique(value, return_inverse=True)
        return {"words": words.tolist(), "dtype": value.dtype.str, "codes": pack(codes.astype(np.int32), arrays)}
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = value
        return {"array": name}
    if isinstance(value, Mapping):
        return {"pairs": pack(list(value.items()), arrays)}
    return [pack(item, arrays) for item in value] if isinstance(value, tuple | list) else value


def unpack(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(value, list | tuple):
        return tuple(unpack(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if name := value.get("record"):
        fields = _FIELDS[name].items()
        return RECORDS[name][0](**{attribute: unpack(value[field], arrays) for field, attribute in fields})
    if "words" in value:
        return np.array(value["words"], value["dtype"])[unpack(value["codes"], arrays)]
    return arrays[value["array"]] if "array" in value else dict(unpack(value["pairs"], arrays))
