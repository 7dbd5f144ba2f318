"""The files that a building consists of. This is on the path of a cached open, so it is light."""

import tomllib
from pathlib import Path
from typing import Any

from routeq.errors import InputError
from routeq.readers.source import MB, existing_file, read_text

VECTOR_SUFFIXES = (".wkt", ".geojson", ".json")
IMAGE_SUFFIXES = (".png", ".pgm", ".pbm", ".bmp", ".gif", ".jpg", ".jpeg", ".tif", ".tiff")
ROS_SUFFIXES = (".yaml", ".yml")
PLAN_SUFFIXES = (*VECTOR_SUFFIXES, ".dxf", *IMAGE_SUFFIXES, *ROS_SUFFIXES)


def building_settings(path: Path) -> dict[str, Any]:
    """A building file's content. A plan by itself is a building of one storey."""
    if path.suffix.lower() != ".toml":
        return {"storeys": [{"plan": path.name}]}
    try:
        settings = tomllib.loads(read_text(path, 5 * MB))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    if "network" in settings:
        raise InputError(f"{path} is a scenario. Give the map or building file that it names.")
    return settings


def ros_settings(path: Path) -> dict[str, Any]:
    import yaml

    try:
        settings = yaml.safe_load(read_text(path, MB // 10))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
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
