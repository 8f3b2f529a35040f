scheduler: greedy
# With these two, the command that was killed also resumes. The workflow holds a lock of its own.
rerun-incomplete: true
nolock: true
