"""Positions on the Earth: true distances in any CRS, and the length of the day."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from pyproj import CRS, Transformer
from scipy.spatial import KDTree

EARTH_RADIUS_KM = 6371.0088
LONLAT = "EPSG:4326"


@cache
def is_geographic(crs: str) -> bool:
    return CRS(crs).is_geographic


@cache
def _transformer(source: str, target: str) -> Transformer | None:
    same = CRS(source).equals(CRS(target), ignore_axis_order=True)
    return None if same else Transformer.from_crs(source, target, always_xy=True)


def reproject(x: np.ndarray, y: np.ndarray, source: str, target: str) -> tuple[np.ndarray, np.ndarray]:
    transformer = _transformer(source, target)
    return (x, y) if transformer is None else transformer.transform(x, y)


def wrap_near(longitude: np.ndarray, centre: float) -> np.ndarray:
    """The same meridians, written within 180° of `centre`."""
    return longitude - 360 * np.floor((longitude - centre + 180) / 360)


def continuous_longitude(longitude: np.ndarray) -> np.ndarray:
    """From −180 to 180, or from 0 to 360 for a survey that crosses the antimeridian."""
    atlantic, pacific = wrap_near(longitude, 0), wrap_near(longitude, 180)
    return pacific if np.ptp(pacific) < np.ptp(atlantic) - 1e-6 else atlantic


def earth_centred(x: np.ndarray, y: np.ndarray, crs: str) -> np.ndarray:
    """Points on a sphere, in km. Their chords are within 0.1% of great circles up to 1,000 km."""
    longitude, latitude = np.radians(reproject(x, y, crs, LONLAT))
    ring = np.cos(latitude)
    return EARTH_RADIUS_KM * np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


@dataclass(frozen=True)
class LocalFrame:
    """Kilometres east, north and up from the middle of a survey. Distances in it are true chords."""

    crs: str
    axes: np.ndarray

    @classmethod
    def around(cls, x: np.ndarray, y: np.ndarray, crs: str) -> "LocalFrame":
        middle = earth_centred(x, y, crs).mean(axis=0)
        longitude, up = np.arctan2(middle[1], middle[0]), middle / np.linalg.norm(middle)
        east = np.array([-np.sin(longitude), np.cos(longitude), 0])
        return cls(crs, np.array([east, np.cross(up, east), up]))

    def __call__(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        # einsum gives a point the same digits in any batch, which a matrix product does not.
        return np.einsum("ij,kj->ik", earth_centred(x, y, self.crs), self.axes) - [0, 0, EARTH_RADIUS_KM]


def flattened(places: np.ndarray) -> np.ndarray:
    """A local frame's places on Lambert's azimuthal plane, where the far side of the Earth stays far."""
    return places[:, :2] / np.sqrt(np.maximum(1 + places[:, 2:] / (2 * EARTH_RADIUS_KM), 1e-12))


def nearest_distance(points: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """From each point to the nearest of `others`, or to the nearest other point."""
    return KDTree(points).query(points, k=2)[0][:, 1] if others is None else KDTree(others).query(points)[0]


def day_length(latitude: np.ndarray, day_of_year: np.ndarray) -> np.ndarray:
    """Hours from sunrise to sunset, with the sun's upper rim on the horizon."""
    revolution = 0.2163108 + 2 * np.arctan(0.9671396 * np.tan(0.0086 * (day_of_year - 186)))
    declination, phi = np.arcsin(0.39795 * np.cos(revolution)), np.radians(latitude)
    night = (np.sin(np.radians(0.8333)) + np.sin(phi) * np.sin(declination)) / (np.cos(phi) * np.cos(declination))
    return 24 - 24 / np.pi * np.arccos(np.clip(night, -1, 1))
