"""Better labels, a student model and an honest verdict from a weak teacher and a few true labels.

The public names load on first use, so that the command line starts without a numerical library.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from outgrow.errors import OutgrowError as OutgrowError
    from outgrow.schema.answers.alignment import Confident as Confident
    from outgrow.student.heuristics import compare_kernels as compare_kernels
    from outgrow.student.heuristics import noise_weights as noise_weights
    from outgrow.student.kernel import KernelStudent as KernelStudent
    from outgrow.workflow.estimators import StudentClassifier as StudentClassifier
    from outgrow.workflow.estimators import StudentRegressor as StudentRegressor
    from outgrow.workflow.estimators import load as load

_HOMES = {
    "Confident": "schema.answers.alignment",
    "KernelStudent": "student.kernel",
    "OutgrowError": "errors",
    "StudentClassifier": "workflow.estimators",
    "StudentRegressor": "workflow.estimators",
    "load": "workflow.estimators",
    "compare_kernels": "student.heuristics",
    "noise_weights": "student.heuristics",
}
_PACKAGES = ("report", "theory")

__all__ = [*_HOMES]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"outgrow.{name}")
    if name in _HOMES:
        return getattr(import_module(f"outgrow.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'outgrow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_PACKAGES])
