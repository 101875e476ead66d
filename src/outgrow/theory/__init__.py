"""The risk of a kernel student trained on a biased, noisy teacher: as the paper prints it, and corrected.

Describe the teacher with a `Setting` and the student with a `Student`, then call `forecast`. Names that start with
`printed_` are the paper's formulas unchanged, most of them wrong; all others are correct. See docs/theory.md.
"""

from outgrow.spectral.kernels import Mercer, NeuralTangent, ReLU, cosine_basis
from outgrow.theory.bases import cosine_grid
from outgrow.theory.conditional import ConditionalRisk, conditional_risk, fit_operator
from outgrow.theory.eigenlearning import Estimate, adapted_student, effective_ridge, estimate_risk
from outgrow.theory.forecasts import Forecast, forecast
from outgrow.theory.guarantees import Guarantee, conditional_guarantee, gaussian_guarantee
from outgrow.theory.limit import filtered_risk, flow_risk, limit_risk
from outgrow.theory.networks import ntk_eigenvalues, relu_eigenvalues
from outgrow.theory.printed import (
    printed_condition,
    printed_conditional_risk,
    printed_keep,
    printed_mode_costs,
    printed_risk,
)
from outgrow.theory.results import Condition, ModeCosts, Risk
from outgrow.theory.ridgeless import condition, mode_costs, ridgeless_risk, rows_needed
from outgrow.theory.selection import Shrinkage, best_shrinkage, best_student, keep, prior_shrinkage
from outgrow.theory.setting import Setting, Student
from outgrow.theory.weighting import weighted_risk

__all__ = [
    "Condition",
    "ConditionalRisk",
    "Estimate",
    "Forecast",
    "Guarantee",
    "Mercer",
    "ModeCosts",
    "NeuralTangent",
    "ReLU",
    "Risk",
    "Setting",
    "Shrinkage",
    "Student",
    "adapted_student",
    "best_shrinkage",
    "best_student",
    "condition",
    "conditional_guarantee",
    "conditional_risk",
    "cosine_basis",
    "cosine_grid",
    "effective_ridge",
    "estimate_risk",
    "filtered_risk",
    "fit_operator",
    "flow_risk",
    "forecast",
    "gaussian_guarantee",
    "keep",
    "limit_risk",
    "mode_costs",
    "ntk_eigenvalues",
    "printed_condition",
    "printed_conditional_risk",
    "printed_keep",
    "printed_mode_costs",
    "printed_risk",
    "prior_shrinkage",
    "relu_eigenvalues",
    "ridgeless_risk",
    "rows_needed",
    "weighted_risk",
]
