scheduler: greedy
# With these two, the command that was killed also resumes. The workflow holds a lock of its own.
rerun-incomplete: true
nolock: true
# Fingerprints cover settings and code, and unlike Snakemake's records they survive a copy.
rerun-triggers: [mtime]
