"""OpenStreetMap's values for ways, surfaces and barriers, in the groups that rules use."""

CREDIT = "© OpenStreetMap contributors"  # which its licence asks for
CLOSED_WHEN = "closed_when"  # the attribute of a part-time edge: see `readers/hours.py`

# Values of `highway`.
MOTORWAYS = {"motorway", "motorway_link"}
STREETS = {
    *("trunk", "trunk_link", "primary", "primary_link", "secondary", "secondary_link"),
    *("tertiary", "tertiary_link", "unclassified", "residential", "road", "service"),
    "living_street",
}
TRAILS = {"track", "path", "trail", "cycleway"}
FOOTWAYS = {"footway", "pedestrian", "platform", "corridor", "crossing", "elevator"}
BUSWAYS = {"busway", "bus_guideway"}
FERRIES = {"ferry", "shuttle_train"}  # values of `route`, which edges carry as their `highway`
SQUARES = {"pedestrian", "footway"}  # as areas
KNOWN_WAYS = MOTORWAYS | STREETS | TRAILS | FOOTWAYS | BUSWAYS | {"steps", "bridleway"}
# No access tag makes a way of these.
NO_WAYS = {
    *("construction", "proposed", "planned", "abandoned", "disused", "razed", "removed", "no"),
    *("raceway", "escape", "via_ferrata", "ladder", "services", "rest_area", "emergency_bay"),
    *("winter_road", "ice_road", "bus_stop", "traffic_island"),
}

YES = {"yes", "Yes", "true", "True", "1"}  # as OSM has it, or a graph of one's own

# Values of `bridge` for ways that stand clear of the ground, unlike a boardwalk or a causeway.
RAISED_BRIDGES = {
    *YES,
    *("viaduct", "aqueduct", "cantilever", "covered", "movable", "trestle"),
    *("suspension", "cable-stayed", "arch", "beam", "truss", "simple_brunnel"),
    *("bascule", "drawbridge", "lift", "swing"),
}

# Values of `surface`.
LOOSE = {"unpaved", "gravel", "pebblestone", "dirt", "earth", "ground", "grass", "mud", "sand"}
COBBLED = {"cobblestone", "sett"}

# Values of `sac_scale`, the difficulty of a hiking trail.
ALPINE = {"alpine_hiking", "demanding_alpine_hiking", "difficult_alpine_hiking"}
MOUNTAIN = ALPINE | {"mountain_hiking", "demanding_mountain_hiking"}

# Values of `barrier`.
SOLID_BARRIERS = {"wall", "fence", "hedge", "retaining_wall", "city_wall", "ditch", "debris"}
STILES = {"stile", "turnstile", "full-height_turnstile", "kissing_gate"}

# An edge's `gated`, where a map was read with some roads opened: it is one, or it ends at a gate.
GATED_ROAD, GATE = "road", "gate"

# An edge's `restricted`, where it may only be a trip's first or last stretch.
DESTINATION, PRIVATE = "destination", "private"

# By attribute, the values of the edges that lie beside the public streets. Those streets are cut
# where such an edge meets them, and `network/public.py` joins them up again.
ASIDE = {"restricted": {PRIVATE}, "highway": FERRIES, "pushed": {"yes"}, "across": {"yes"}}
