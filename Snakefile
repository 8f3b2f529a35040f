# So that `snakemake` finds the workflow, and the profiles beside this file, in a checkout.


include: "workflow/Snakefile"


# An included file's default target does not count.
rule default:
    default_target: True
    input:
        rules.all.input,
