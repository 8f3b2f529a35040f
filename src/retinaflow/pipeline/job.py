"""A planned job, and where its output lies."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from retinaflow.pipeline.call import Call
from retinaflow.pipeline.fingerprint import code_digest, digest

WORK = "results/.work"
LIBRARIES_MB = 600
START_SECONDS = 1

# What the user reads has a fixed name. Every other output has its job's fingerprint in its name.
FIXED_NAMES = {
    "clear": WORK + "/{study}/cleared",
    "evaluate": "results/{study}/{name}/metrics.csv",
    "apply": "results/{study}/{name}/predictions.csv",
    "publish": "results/{study}/qc.csv",
    "report": "results/{study}/report.html",
    "index": "results/index.html",
}


@dataclass(eq=False)
class Job:
    """Its fingerprint covers `arguments`, the code of `function` and `uses`, and its `inputs`.

    Bulky or unordered arguments go in `described`, and `description` stands in for them.
    """

    stage: str
    study: str
    name: str
    function: str
    arguments: dict[str, Any] = field(default_factory=dict)
    inputs: list["Job"] = field(default_factory=list)
    uses: tuple[str, ...] = ()
    described: dict[str, Any] = field(default_factory=dict)
    description: Any = None
    seconds: float = 1
    memory_mb: int = 0

    @cached_property
    def fingerprint(self) -> str:
        code = code_digest(self.function, *self.uses)
        upstream = [job.fingerprint for job in self.inputs]
        return digest(self.function, self.arguments, self.description, code, upstream)

    @cached_property
    def label(self) -> str:
        """The job's wildcard."""
        return self.name if self.stage in FIXED_NAMES else f"{self.name}-{self.fingerprint}"

    @cached_property
    def output(self) -> str:
        pattern = FIXED_NAMES.get(self.stage, WORK + "/{study}/{stage}/{name}.zip")
        return pattern.format(study=self.study, stage=self.stage, name=self.label)

    @property
    def stamp(self) -> str | None:
        """An empty file whose name changes when an output of fixed name falls out of date."""
        if self.stage in FIXED_NAMES and self.stage != "clear":
            slot = ".".join(filter(None, [self.study, self.stage, *self.name.split("/")]))
            return f"{WORK}/_stamps/{slot}/{self.fingerprint}"
        return None

    @property
    def duration(self) -> float:
        return START_SECONDS + self.seconds

    @property
    def call(self) -> Call:
        title = " ".join(filter(None, [self.study, self.stage, self.name]))
        return Call(title, self.function, self.arguments | self.described)
