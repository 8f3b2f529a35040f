"""The features that classifiers read, without their units. A saved model keeps its own lists."""

import re

UNIT = re.compile(r"_(um|px|mm3|mm2|px2)$")

LESIONS = ["drusen", "detachment", "fluid", "subretinal_fluid", "spots"]
PAPER = (
    "spots paper_drusen mz_ez_curviness opl_onl_curviness retina_mean retina_p70 "
    "ez_to_bm_mean ez_to_bm_p70 rpe_mean rpe_p70"
)
WIDER = (
    "drusen detachment fluid subretinal_fluid gcl_and_ipl_mean "
    "rnfl_mean gcl_mean ipl_mean inl_mean opl_mean onl_mean elm_mean mz_mean ez_mean "
    "osl_mean retina_sd retina_p99 ez_to_bm_sd ez_to_bm_p99 rpe_sd rpe_p99 inl_to_onl_sd "
    "inl_to_onl_p99 ilm_roughness opl_onl_roughness mz_ez_roughness iz_rpe_roughness mz_ez_peaks "
    "rnfl_reflectivity gcl_reflectivity ipl_reflectivity inl_reflectivity opl_reflectivity "
    "onl_reflectivity elm_reflectivity mz_reflectivity ez_reflectivity osl_reflectivity "
    "rpe_reflectivity photoreceptor_unevenness rpe_unevenness unevenness_p95 ez_contrast_above "
    "ez_contrast_below bm_contrast choroid_transmission choroid_transmission_sd etdrs_centre "
    "etdrs_inner_superior etdrs_inner_nasal etdrs_inner_inferior etdrs_inner_temporal "
    "etdrs_outer_superior etdrs_outer_nasal etdrs_outer_inferior etdrs_outer_temporal"
)
FEATURES = {"paper": PAPER.split(), "extended": PAPER.split() + WIDER.split()}

# These span orders of magnitude. The wider set takes their cube roots, for the linear classifiers.
SKEWED = [*LESIONS, "paper_drusen", "mz_ez_curviness", "opl_onl_curviness"]
