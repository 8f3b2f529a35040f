# retinaflow: from retinal scans and a spreadsheet to a classifier, its accuracy and a report.


include: "workflow/rules/common.smk"
include: "workflow/rules/cohort.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/search.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/apply.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        plan.targets(rules),
