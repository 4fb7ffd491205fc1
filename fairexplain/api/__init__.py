"""The Python API, which the command line and the dashboard call too. Its results draw themselves in a notebook.

>>> from fairexplain import api
>>> result = api.audit(study="demo")
>>> list(result.table()["Model"][:2])
['vanilla', 'resampling']
>>> result.failures(max_ausc=1.0)
[]

Bad input raises `FairexplainError`. Only the names in `__all__` are public.
"""

from fairexplain.api.auditing import audit, probe, why
from fairexplain.api.counting import count_calls
from fairexplain.api.explaining import explain
from fairexplain.api.fixed_models import FixedModel, load_fix
from fairexplain.api.fixing import correct, mend
from fairexplain.api.judging import judge
from fairexplain.api.managing import export, import_study, jobs, studies
from fairexplain.api.rebalancing import rebalance
from fairexplain.api.releasing import ReleasesResult, releases
from fairexplain.api.results import AuditResult, ExplainResult, ProbeResult, WhyResult
from fairexplain.api.training import create, train
from fairexplain.errors import FairexplainError

__all__ = [
    "AuditResult",
    "ExplainResult",
    "FairexplainError",
    "FixedModel",
    "ProbeResult",
    "ReleasesResult",
    "WhyResult",
    "audit",
    "correct",
    "count_calls",
    "create",
    "explain",
    "export",
    "import_study",
    "jobs",
    "judge",
    "load_fix",
    "mend",
    "probe",
    "rebalance",
    "releases",
    "studies",
    "train",
    "why",
]
