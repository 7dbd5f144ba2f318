import pytest

from routeq.errors import InputError
from routeq.readers import places


def test_errors_name_the_columns_as_typed(tmp_path):
    (path := tmp_path / "a.csv").write_text("from,To Lat,To Lon\nA,1,2\nB,x,2\n")
    assert "line 3, column 'To Lat'" in str(places.read_pairs(path, on_earth=True)[1][1].place)
    path.write_text("from,to_lat\nA,1\n")
    with pytest.raises(InputError, match="no pair of columns to_lat and to_lon"):
        places.read_pairs(path, on_earth=True)


def test_too_many_bad_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(places, "MAX_BAD_ROWS", 5)
    (path := tmp_path / "a.csv").write_text("lat,lon\n1,2\n" + "120,30\n" * 1000)
    with pytest.raises(InputError, match=r"line 3, column 'lat'.* At least 5 more rows"):
        places.read_places(path, on_earth=True)
