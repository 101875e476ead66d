"""What the gold says about a fitted model: verdicts, corpus figures, the teacher's faults, and rows to label next."""

from outgrow.evidence.assessment import Assessment, assess, compare
from outgrow.evidence.corpus import CorpusEstimate
from outgrow.evidence.design import Design
from outgrow.evidence.diagnosis import Confusion, Recall, Reliability
from outgrow.evidence.margin import Margin, prediction_margin, typical_errors
from outgrow.evidence.nominal import Nominal
from outgrow.evidence.numeric import Numeric
from outgrow.evidence.ordinal import Ordinal
from outgrow.evidence.randomness import GoldCheck, check_gold, usable_gold
from outgrow.evidence.sample import Output, Sample
from outgrow.evidence.scale import Scale
from outgrow.evidence.slices import Slice
from outgrow.evidence.suggestion import Candidates, Suggestion
from outgrow.evidence.teachers import Baseline, vote
from outgrow.evidence.verdict import FEWEST_GOLD, Verdict

__all__ = [
    "FEWEST_GOLD",
    "Assessment",
    "Baseline",
    "Candidates",
    "Confusion",
    "CorpusEstimate",
    "Design",
    "GoldCheck",
    "Margin",
    "Nominal",
    "Numeric",
    "Ordinal",
    "Output",
    "Recall",
    "Reliability",
    "Sample",
    "Scale",
    "Slice",
    "Suggestion",
    "Verdict",
    "assess",
    "check_gold",
    "compare",
    "prediction_margin",
    "typical_errors",
    "usable_gold",
    "vote",
]
