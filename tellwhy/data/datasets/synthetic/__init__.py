"""Made-up table tasks whose explanations are true by construction, for pre-training."""

from tellwhy.data.datasets.synthetic.settings import SyntheticSettings
from tellwhy.data.datasets.synthetic.tasks import SyntheticTask, generate_tasks, write_tasks

__all__ = ["SyntheticSettings", "SyntheticTask", "generate_tasks", "write_tasks"]
