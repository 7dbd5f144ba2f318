import json

import pytest
from shapely.geometry import mapping


@pytest.fixture
def write(tmp_path):
    """Save text, a shape as WKT, or (properties, shape) pairs as GeoJSON."""

    def write(name, content):
        if isinstance(content, list):
            features = [{"properties": p, "geometry": mapping(shape)} for p, shape in content]
            content = json.dumps({"type": "FeatureCollection", "features": features})
        (path := tmp_path / name).write_text(str(content))
        return path

    return write
