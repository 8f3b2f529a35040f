"""The names of the features, such as `deep_75px_ring3_p50`."""

PERCENTILE_MEASURES = tuple(f"p{percent}" for percent in range(10, 100, 10))
VESSEL_MEASURES = ("vessel_density", "skeleton_density")
ZONE_MEASURES = ("zone_area", "zone_circularity")


def ring_column(layer: str, width: str, ring: int, measure: str) -> str:
    return f"{layer}_{width}_ring{ring}_{measure}"


def ring_columns(layers: list[str], width: str, ring: int, features: str) -> list[str]:
    """What one ring's classifier reads. The avascular zone counts as part of the first ring."""
    extended = features == "extended"
    measures = PERCENTILE_MEASURES + (VESSEL_MEASURES if extended else ())
    names = [ring_column(layer, width, ring, measure) for layer in layers for measure in measures]
    if extended and ring == 1:
        names += [f"{layer}_{measure}" for layer in layers for measure in ZONE_MEASURES]
    return names
