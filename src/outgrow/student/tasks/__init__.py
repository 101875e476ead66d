"""The kinds of label, one file each."""

from outgrow.student.task import Task
from outgrow.student.tasks.classification import Classification
from outgrow.student.tasks.ordinal import Grading
from outgrow.student.tasks.regression import Regression

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression, Grading)}
