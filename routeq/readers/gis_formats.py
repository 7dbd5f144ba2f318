"""The shapes, attributes and coordinate system in each kind of GIS file.

GDAL goes by a file's content, and some content sends it to other files or to the network. So it
gets only files that start as a GeoPackage or a Shapefile does, and never text or an archive.
"""

import re
import warnings
import zipfile
import zlib
from collections.abc import Mapping
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.files import scratch_folder
from routeq.geo import from_wkt
from routeq.readers.documents import read_json
from routeq.readers.encodings import checked, detected, undecodable
from routeq.readers.source import MB, check_archive, check_size, read_text

MAX_WKT_BYTES = 300 * MB
MAX_BINARY_BYTES = 2000 * MB
MAX_ATTRIBUTE_CELLS = 30_000_000

GIS_SUFFIXES = (".geojson", ".json", ".geojson.gz", ".wkt", ".gpkg", ".shp", ".zip")
_SIGNATURES = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}
SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_NO_LANGUAGE = (b"\0", b"\x57")  # none, and "whichever code page Windows is set to"
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


class RawFeatures(NamedTuple):
    """A GIS file's shapes and columns as it stores them, not yet checked or reprojected."""

    shapes: Any  # an array of shapely geometries, with None for a feature that has none
    columns: dict[str, Any]
    crs: Any = None
    encoding: str = "utf-8"  # of the text, where the file did not say


def read_features(path: Path, layer: str | None, encoding: str | None = None) -> RawFeatures:
    """Read GeoJSON, WKT, a GeoPackage, a Shapefile or a zip of one.

    Args:
        path: The file.
        layer: Which layer to read, where the file holds several.
        encoding: That of a text file. By default it is detected.

    Returns:
        Its shapes and columns.

    Raises:
        InputError: If the file is damaged or too large, or the layer is unclear.
    """
    match path.suffix.lower():
        case ".wkt":
            return _read_wkt(path)
        case ".gpkg" | ".shp":
            return _read_binary(path, layer, encoding)
        case ".zip":
            return _read_archive(path, layer, encoding)
    return _read_geojson(path)


def _read_wkt(path: Path) -> RawFeatures:
    """One shape or several, each of which starts on a new line."""
    starts = re.compile(r"(?<=\))[ \t;]*[\r\n]\s*(?=[A-Za-z])")
    texts = starts.split(read_text(path, MAX_WKT_BYTES).strip().removesuffix(";"))
    try:
        return RawFeatures(np.array([from_wkt(text) for text in texts], dtype=object), {})
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _read_geojson(path: Path) -> RawFeatures:
    document = read_json(path)
    match document:
        case {"exceededTransferLimit": True} | {"properties": {"exceededTransferLimit": True}}:
            raise InputError(
                f"{path} holds only the first features of its layer: the server that it came from "
                "stopped at its transfer limit. Download the whole layer."
            )
        case {"features": [{"attributes": _}, *_]}:
            raise InputError(f"{path} is Esri's JSON. Export it as GeoJSON.")
        case {"features": list(features)}:
            pass
        case {"type": "Feature"}:
            features = [document]
        case {"coordinates": _} | {"geometries": _}:
            features = [{"geometry": document}]
        case _:
            raise InputError(f"{path} is not GeoJSON: it has no features and no geometry.")

    shapes = []
    rows = []
    for number, feature in enumerate(features, 1):
        try:
            geometry = feature["geometry"]
            shapes.append(None if geometry is None else shapely.geometry.shape(geometry))
            rows.append(dict(feature.get("properties") or {}))
        except (shapely.errors.ShapelyError, *_MALFORMED) as error:
            raise InputError(f"{path}, feature {number} is not GeoJSON ({error}).") from error
    names = dict.fromkeys(name for row in rows for name in row)
    if len(names) * len(rows) > MAX_ATTRIBUTE_CELLS:
        raise InputError(f"{path} has more than {MAX_ATTRIBUTE_CELLS:,} values. Remove properties.")
    columns = {name: [row.get(name) for row in rows] for name in names}
    return RawFeatures(np.array(shapes, dtype=object), columns, named_crs(document, str(path)))


def named_crs(document: Mapping[str, Any], source: str) -> str | None:
    """Find the coordinate system that some GeoJSON names.

    Args:
        document: The GeoJSON.
        source: What to call it in a message.

    Returns:
        Its name, or None if it has none.

    Raises:
        InputError: If it has a `crs` that is no name.
    """
    match document.get("crs"):
        case None:
            return None
        case {"properties": {"name": str(name)}} | str(name):
            return name
        case {"properties": {"code": code}}:
            return f"EPSG:{code}"
    raise InputError(f"{source} does not name its crs. Links are not followed: name an EPSG code.")


def _choose(path: Path, names: list[str], layer: str | None) -> str:
    if not names:
        raise InputError(f"{path} holds no layer of shapes.")
    chosen = [name for name in names if layer in (None, name, PurePosixPath(name).stem)]
    if len(chosen) != 1:
        listed = ", ".join(map(repr, names[:30]))
        raise InputError(f"{path} has the layers {listed}. Name one, or save it on its own.")
    return chosen[0]


def _read_binary(path: Path, layer: str | None, encoding: str | None) -> RawFeatures:
    import pyogrio  # brings in geopandas, which is slow to import

    suffix = path.suffix.lower()
    parts = [path, *(path.with_suffix(end) for end in (".dbf", ".DBF") if suffix == ".shp")]
    check_size(path, max(part.stat().st_size for part in parts if part.exists()), MAX_BINARY_BYTES)
    with path.open("rb") as stream:
        if not stream.read(16).startswith(_SIGNATURES[suffix]):
            raise InputError(f"{path} is not a {suffix} file, whatever its name says.")
    local = path.absolute()
    # Latin-1 gives each byte a character of its own, so the text can be decoded afterwards.
    as_bytes = suffix == ".shp" and (encoding is not None or not _names_its_encoding(path))
    try:
        with warnings.catch_warnings(action="ignore"):  # of rings, which are repaired later
            names = [name for name, kind in pyogrio.list_layers(local) if kind]
            frame = pyogrio.read_dataframe(
                local,
                _choose(path, names, layer),
                encoding="ISO-8859-1" if as_bytes else None,
                on_invalid="fix",
            )
    except InputError:
        raise
    except (RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{path} is damaged or incomplete ({error}).") from error
    values = frame.drop(columns=frame.geometry.name).astype(object)
    columns = values.where(values.notna(), None).to_dict("list")
    features = RawFeatures(frame.geometry.to_numpy(), columns, frame.crs)
    return _decoded(path, features, encoding) if as_bytes else features


def _names_its_encoding(shapefile: Path) -> bool:
    """In a .cpg file, or by the language byte of its table's header."""
    if any(shapefile.with_suffix(end).exists() for end in (".cpg", ".CPG")):
        return True
    for table in filter(Path.exists, map(shapefile.with_suffix, (".dbf", ".DBF"))):
        with table.open("rb") as stream:
            return stream.read(30)[29:] not in _NO_LANGUAGE
    return False


def _decoded(path: Path, features: RawFeatures, given: str | None) -> RawFeatures:
    """The features with their titles and text cells, which were read as Latin-1, put right."""
    cells = chain(features.columns, *features.columns.values())
    texts = dict.fromkeys(cell for cell in cells if isinstance(cell, str) and not cell.isascii())
    encoding = (
        detected(["\n".join([*texts, ""]).encode("latin-1")]) if given is None else checked(given)
    )
    try:
        right = {text: text.encode("latin-1").decode(encoding) for text in texts}
    except UnicodeError as error:
        raise undecodable(path, encoding, error, "Name its `encoding`.") from error
    columns = {
        right.get(title, title): [right.get(cell, cell) for cell in column]
        for title, column in features.columns.items()
    }
    return features._replace(columns=columns, encoding=encoding)


def _read_archive(path: Path, layer: str | None, encoding: str | None) -> RawFeatures:
    members = [PurePosixPath(name) for name in check_archive(path, MAX_BINARY_BYTES)]
    layers = [
        str(member)
        for member in members
        if member.suffix.lower() in (".shp", ".gpkg", ".geojson") and member.name[0] != "."
    ]
    # With one file inside, `layer` is left to choose among that file's own layers.
    main = PurePosixPath(_choose(path, layers, layer if len(layers) > 1 else None))
    parts = SHAPEFILE_PARTS if main.suffix.lower() == ".shp" else (main.suffix.lower(),)
    with scratch_folder() as folder, zipfile.ZipFile(path) as archive:
        try:
            unpacked = {
                member: Path(archive.extract(name, folder))
                for name, member in zip(archive.namelist(), members, strict=True)
                if (member.parent, member.stem) == (main.parent, main.stem)
                and member.suffix.lower() in parts
            }
            return read_features(unpacked[main], layer if len(layers) == 1 else None, encoding)
        except InputError as error:
            raise InputError(str(error).replace(str(folder), str(path))) from error
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
            raise InputError(f"Cannot unpack {path} ({error}).") from error
