"""A planned job."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from retinaflow.framework.spec import Cost
from retinaflow.pipeline.fingerprint import digest, digest_with_code

START_SECONDS = 1  # of any job, besides its work

# The user reads these rules' outputs, so they have fixed names. Those of all other rules have the
# job's fingerprint in their names.
FIXED_NAMES = ("evaluate", "apply", "publish", "report", "index")

# The module in pipeline/jobs/ that does a rule's work, where it does not have the rule's name.
MODULES = {
    "quality": "inspect",
    "measure_layer": "measure",
    "segment": "measure",
    "measure_new": "new_scans",
    "analyse": "search",
}


@dataclass(eq=False)
class Job:
    """Its fingerprint covers its arguments, the code that it runs and the jobs that it needs."""

    rule: str
    names: dict[str, str]  # its wildcards, but for the fingerprint
    arguments: object
    needs: Sequence["Job"] = ()
    cost: Cost = Cost()  # noqa: RUF009 (it is a tuple)
    further_code: Sequence[str] = ()  # modules that no spec among the arguments leads to
    after: Sequence["Job"] = ()  # jobs that it waits for, though its fingerprint leaves them out

    def __post_init__(self) -> None:
        own = f"retinaflow.pipeline.jobs.{MODULES.get(self.rule, self.rule)}"
        work, self.modules = digest_with_code(self.arguments, own, *self.further_code)
        self.fingerprint: str = digest(self.rule, work, [job.fingerprint for job in self.needs])
        fingerprint = {} if self.rule in FIXED_NAMES else {"fingerprint": self.fingerprint}
        self.wildcards = self.names | fingerprint
        # The longest chain of jobs that ends in it. Jobs of one depth never wait for each other.
        self.depth: int = 1 + max((job.depth for job in (*self.needs, *self.after)), default=0)

    @property
    def title(self) -> str:
        """Such as "dr.grade.evaluate"."""
        return ".".join([*self.names.values(), self.rule])


def seconds_to_end(jobs: Sequence[Job]) -> dict[str, float]:
    """By title: the longest chain of work that starts with each job. It follows those it needs."""
    longest: dict[str, float] = defaultdict(float)
    for job in reversed(jobs):
        longest[job.title] += START_SECONDS + job.cost.seconds
        for earlier in (*job.needs, *job.after):
            longest[earlier.title] = max(longest[earlier.title], longest[job.title])
    return longest
