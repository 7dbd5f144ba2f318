"""The files that a building consists of. This is on the path of a cached open, so it is light."""

from pathlib import Path
from typing import Any

from routeq.errors import InputError
from routeq.readers.documents import read_toml, read_yaml
from routeq.readers.source import existing_file

VECTOR_SUFFIXES = (".wkt", ".geojson", ".json")
IMAGE_SUFFIXES = (".png", ".pgm", ".pbm", ".bmp", ".gif", ".jpg", ".jpeg", ".tif", ".tiff")
ROS_SUFFIXES = (".yaml", ".yml")
PLAN_SUFFIXES = (*VECTOR_SUFFIXES, ".dxf", *IMAGE_SUFFIXES, *ROS_SUFFIXES)


def building_settings(path: Path) -> dict[str, Any]:
    """A building file's content. A plan by itself is a building of one storey."""
    if path.suffix.lower() != ".toml":
        return {"storeys": [{"plan": path.name}]}
    settings = read_toml(path)
    if "network" in settings:
        raise InputError(f"{path} is a scenario. Give the map or building file that it names.")
    return settings


def ros_settings(path: Path) -> dict[str, Any]:
    settings = read_yaml(path)
    if not isinstance(settings, dict) or not isinstance(settings.get("image"), str):
        raise InputError(f"{path} is not a ROS map: it names no image.")
    return settings


def beside(path: Path, name: str) -> Path:
    """The file that another names."""
    return existing_file(path.parent / name.replace("\\", "/"))


def building_files(path: Path) -> list[Path]:
    files = [path]
    storeys = building_settings(path).get("storeys")
    for storey in storeys if isinstance(storeys, list) else ():
        if isinstance(storey, dict) and isinstance(storey.get("plan"), str):
            files.append(plan := beside(path, storey["plan"]))
            if plan.suffix.lower() in ROS_SUFFIXES:
                files.append(beside(plan, ros_settings(plan)["image"]))
    return list(dict.fromkeys(files))
