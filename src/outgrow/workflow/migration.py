"""Documents of earlier formats as documents of today's. This is the only code that knows them.

Arrays are put in place of their names, which `formats` takes as they are.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from outgrow.evidence import Design
from outgrow.schema.identity import sample_id
from outgrow.workflow.model import Fit

Document = dict[str, Any]

_RECORDS = {"ClassRule": "class rule", "NumberRule": "number rule"}  # every other class gave its name in lower case
_LAST_LAYER: Document = {"inner": (), "keeps_end": False, "lower": False, "uncased": None}
_NO_ROLES: Document = {"teachers": []} | dict.fromkeys(["probabilities", "confidence", "gold", "picked_gold", "group"])


def model_file(version: int, document: Document, arrays: Mapping[str, np.ndarray]) -> Document:
    """A file from `save`, `save_work` or the command line."""
    document = _format_2(document, arrays) if version < 2 else document
    if version < 3:
        content = document["content"]
        _format_3(content.get("model", content), arrays)
        if "work" in content:
            content["work"]["space"]["subspace"] = None
            gold, entries = content["gold"], content["ledger"]["entries"]
            design = Design.uniform(np.flatnonzero(_array(gold["random"], arrays)), gold["looks"])
            gold["design"], content["ledger"]["entries"] = _record("design", vars(design)), _undrawn(entries)
    return document


def run(document: Document, work: Path) -> Document:
    """run.json, from the folder `work`."""
    version = document["version"]
    document = _run_2(document, work) if version < 2 else document
    for ledger in document["ledgers"] if version < 3 else ():
        ledger["entries"] = _undrawn(ledger["entries"])
    return document


def _undrawn(entries: list[Document]) -> list[Document]:
    """Their draws were not recorded: each was uniform, or else is marked as picked."""
    return [entry | {"draw": None} for entry in entries]


def _array(value: Any, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    return arrays[value["array"]] if isinstance(value, dict) else value


def _format_3(model: Document, arrays: Mapping[str, np.ndarray]) -> None:
    """Change a model in place. Its rule kept some classes outright, and had one width for all intervals."""
    rule, verdicts = model["predictor"]["rule"], dict(model["verdicts"]["pairs"])
    model["predictor"]["space"]["subspace"] = None
    model["codec"]["is_listed"] = model["settings"]["classes"] is not None
    for verdict in verdicts.values():
        verdict.update(kappas=None, skipped=0, focused=False)
    if rule["record"] == "class rule":
        rule["floors"] = np.where(_array(rule["kept"], arrays), 0.0, 1.0)
    else:  # without gold, its intervals were about the teacher's answer and not the truth
        widths = [*rule["margins"], rule["margins"][1]] if verdicts["labels"]["gold_rows"] else []
        margins = [_record("margin", knots=np.zeros(1), sizes=np.array([width])) for width in widths]
        rule.update(exact=(0.0, 0.0), commonest=0.0, margins=margins)


def _format_2(meta: Document, arrays: Mapping[str, np.ndarray]) -> Document:
    task, recipe, verdict = meta["task"], meta.get("command_line") or {}, meta["verdicts"]["labels"]
    predictor, loop, seen = (_tree(meta.get(name), arrays) for name in ("predictor", "loop", "seen"))
    predictor["rule"]["margins"] = predictor["margins"]
    settings = {"task": task, "metric": verdict["metric"], "confidence": verdict["confidence"]}
    settings |= dict.fromkeys(["classes", "encoder", "columns", "random_state"])
    settings |= {"seed": loop["work"]["seed"] if loop else 0, "effort": "default"}
    verdicts = {
        name: _record("verdict", old, alternatives=_pairs(old["alternatives"]))
        for name, old in meta["verdicts"].items()
    }
    seen = seen and dict(seen["pairs"])
    model = _record(
        "model",
        settings=_record("settings", settings),
        codec=_codec(meta["codec"], recipe),
        featurizer=_featurizer(meta["features"], meta["width"], arrays, recipe.get("readings", {})),
        predictor=predictor,
        verdicts=_pairs(verdicts),
        seen=seen and _record("seen", seen, ids=seen["gold"], table=None, rows=np.zeros(0, int)),
        roles=_record("roles", recipe.get("roles", _NO_ROLES)),
    )
    if not loop:
        return _record("model file", content=model, teachers=(), own_index=False)
    teachers = loop["work"]["teachers"] if len(loop["work"]["rows"]) < len(loop["gold"]["random"]) else ()
    fit = _fit(model, loop, _tree(meta.get("marks"), arrays))
    return _record("model file", content=fit, teachers=teachers, own_index=loop["own_index"])


def _run_2(old: Document, work: Path) -> Document:
    """run.json, with the sheets that issued.json lists as away.

    Each record of looks becomes a ledger, with the sheets' labels that it counted. The first ledger takes the rest.
    """
    ledgers, total = [_ledger([], 0, None)], old["rows"]
    counted: dict[str, Document] = {}
    for looks in old.get("history", ()):
        places = filter(None, (re.fullmatch(r"(\d+)/(\d+)/(.*)", mark, re.DOTALL) for mark in looks["marks"]))
        entries = [
            _entry(int(row), label, "gold", False, int(among), round=looks["count"])
            for row, among, label in map(re.Match.groups, places)
        ]
        # The hashes of the rows' cells were kept apart from their places, so each is an entry with no place.
        hashes = (mark[:12] for mark in looks["marks"] if re.fullmatch(r"[0-9a-f]{12}\.\d+", mark))
        entries += [_entry(-1, "", "gold", False, total, round=looks["count"], content=cells) for cells in hashes]
        ledgers.append(_ledger(entries, looks["count"], 0))
        counted |= dict.fromkeys(looks["marks"], ledgers[-1])
    for entry in old["entries"]:
        ledger = counted.get(entry["stamp"], ledgers[0])
        sheet = {"round": ledger["looks"], "stamp": entry["stamp"], "shown": entry["shown"], "place": entry["sheet"]}
        ledger["entries"] = [other for other in ledger["entries"] if other["stamp"] or other["row"] != entry["row"]]
        ledger["entries"].append(
            _entry(entry["row"], entry["gold"], entry["sheet"], entry["picked"], entry["among"], **sheet)
        )
    with suppress(OSError, ValueError):
        issued, labelled = json.loads((work / "issued.json").read_text("utf-8")), {e["row"] for e in old["entries"]}
        for sheet, rows in issued["sheets"].items():
            if issued["work"] == old["work"] and labelled.isdisjoint(rows):
                ledgers[0]["entries"] += [_entry(row, None, sheet, False, total, status="away") for row in rows]
    return _record("run", old, roles=_record("roles", old["recipe"]["roles"]), ledgers=ledgers)


def renumbered(fit: Fit, sample: np.ndarray, total: int) -> Fit:
    """A streamed file's saved work, which in format 1 numbered its rows by their place in the folder's `sample`."""
    return (
        fit
        if fit.work.total == total
        else replace(fit, work=replace(fit.work, rows=sample[fit.work.rows], total=total))
    )


def _tree(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """What was stored by class name, as records. A panel's numbers become its task."""
    if isinstance(value, list):
        return [_tree(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "words" in value:
        return np.array(value["words"], object)[_tree(value["codes"], arrays)]
    if "pairs" in value:
        return {"pairs": _tree(value["pairs"], arrays)}
    fields = {name: _tree(item, arrays) for name, item in value["fields"].items()}
    if value["kind"] == "Panel":
        fields["task"] = _record("regression" if fields["classes"] is None else "classification", fields)
    return _record(_RECORDS.get(value["kind"], value["kind"].lower()), fields)


def _codec(old: Document, recipe: Document) -> Document:
    if "classes" in old:
        classes = np.array(old["classes"], old["dtype"])
        if label_type := recipe.get("label_type"):
            classes = pa.array(old["classes"]).cast(label_type).to_numpy(zero_copy_only=False)
        return _record("class answers", old, classes=classes)
    written = recipe.get("answers", {"habit": "", "unit": ""})
    return _record(
        "number answers", old, marks=[written["habit"] or mark for mark in old["marks"]], unit=written["unit"]
    )


def _featurizer(old: Document | None, width: int, arrays: Mapping[str, np.ndarray], readings: Document) -> Document:
    """How a column is read was split between its features and, on the command line, its `readings`."""
    parts, fields = [], []
    for index, part in enumerate(old["parts"] if old else ()):
        kind, prefix = part["kind"], f"features.{index}."
        part = part | {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        encoder = _record(f"{kind} encoder", _LAST_LAYER | part["encoder"]) if "encoder" in part else None
        parts.append(_record(f"{kind} features", part, encoder=encoder))
        if kind not in ("ngram", "sparse"):
            reading = readings.get(part["name"], {"habit": part.get("decimal_mark", ""), "unit": ""})
            how = {"convention": reading["habit"], "unit": reading["unit"], "lenient": part.get("has_words", False)}
            fields.append(_record("field", part | how, width=len(part.get("mean", ()))))
    schema = _record("schema", old, fields=fields, left_out=_pairs(old["left_out"])) if old and fields else None
    return _record("features", schema=schema, parts=parts, columns=width)


def _fit(model: Document, loop: Document, ids: np.ndarray | None) -> Document:
    """The gold was two columns over all rows, and a list of the rows that `suggest` had picked."""
    work, random, picked, looks = loop["work"], *(loop["gold"][name] for name in ("random", "picked", "looks"))
    rows, total, classes = work["rows"], len(random), model["codec"].get("classes")
    ids = np.zeros(len(rows), np.uint64) if ids is None else ids
    is_random, is_picked = (~np.isnan(column) if classes is None else column >= 0 for column in (random, picked))
    truth, picks = np.where(is_random, random, picked)[rows], set(loop["picks"].tolist())
    entries = []
    for row, label, row_id in zip(
        rows.tolist(), (truth if classes is None else classes[truth]).tolist(), ids.tolist(), strict=True
    ):
        source = "suggest" if row in picks else "gold" if is_random[row] else "picked_gold"
        if is_random[row] or is_picked[row]:
            entries.append(_entry(row, label, source, not is_random[row], total, round=looks, id=row_id))
        elif row in picks:
            entries.append(_entry(row, None, source, True, total, status="away", id=row_id))
    return _record(
        "fit",
        model=model,
        work=work | {"total": total, "teachers": [teacher[rows] for teacher in work["teachers"]]},
        gold=_record("gold", truth=truth, random=is_random[rows], looks=looks),
        ledger=_ledger(entries, looks, sample_id(ids[work["drawn"]])),
        ids=ids,
        fingerprint="",
    )


def _entry(row: int, label: Any, source: str, picked: bool, among: int, **known: Any) -> Document:
    unknown = {
        "status": "used",
        "round": None,
        "chance": None,
        "id": 0,
        "content": "",
        "stamp": "",
        "shown": (),
        "place": "",
    }
    return _record("entry", unknown | known, row=row, label=label, source=source, picked=picked, among=among)


def _ledger(entries: list[Document], looks: int, table: int | None) -> Document:
    return _record("ledger", entries=entries, looks=looks, table=table)


def _record(name: str, old: Mapping[str, Any] | None = None, /, **new: Any) -> Document:
    return {**(old or {}), **new, "record": name}


def _pairs(mapping: Mapping[str, Any]) -> Document:
    return {"pairs": list(mapping.items())}
