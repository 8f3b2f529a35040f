"""The plan that every rule asks for its inputs, its call and its resources."""

import os
import shlex
from contextlib import contextmanager

from snakemake.utils import min_version

from retinaflow.errors import InputError
from retinaflow.pipeline.plan import Plan

min_version("9.27")

# Snakemake puts Python's path into commands unquoted, which fails in a folder such as "My study".
if os.name == "posix" and shlex.quote(sys.executable) != sys.executable:
    folder, sys.executable = os.path.split(sys.executable)
    os.environ["PATH"] = folder + os.pathsep + os.environ["PATH"]


@contextmanager
def short_errors():
    try:
        yield
    except InputError as error:
        print(f"retinaflow: error: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # Snakemake would add a traceback to any exception


with short_errors():
    if not workflow.configfiles:
        # Not a `configfile:`, which Snakemake would merge into the user's own.
        from retinaflow.pipeline.demo import write_demo_eyes

        demo = Path(workflow.basedir, "config", "config.yaml")
        write_demo_eyes(demo)
    plan = Plan.from_config(
        workflow.configfiles or [demo], dict(workflow.config_settings.config)
    )

ENVIRONMENT = "../../envs/environment.yaml"


wildcard_constraints:
    study=r"[^/._][^/]*",
    task=r"[^/]+",
    sheet=r"[^/]+",
    job=r"[^/]+",


onstart:
    with short_errors():
        plan.lock()


onsuccess:
    plan.tidy()


rule stamp:
    """Renew the empty file that makes an output of fixed name out of date."""
    localrule: True
    output:
        "results/.work/_stamps/{slot}/{fingerprint}",
    log:
        "results/.work/_stamps/{slot}/{fingerprint}.log",
    resources:
        mem_mb=10,
        runtime=1,
    conda:
        ENVIRONMENT
    shell:
        "rm -f results/.work/_stamps/{wildcards.slot:q}/*; touch {output:q} 2> {log:q}"
