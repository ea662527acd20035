"""An STL file as a surface that can be measured against, and drawn."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapepilot.models.errors import DataError

MAX_TRIANGLES = 1_000_000
MAX_BYTES = 100_000_000
_SKETCH_TRIANGLES = 40_000
_LEAF_TRIANGLES = 4
_FARTHEST = 1e7
_HEADER_BYTES, _TRIANGLE_BYTES = 84, 50


@dataclass(frozen=True, eq=False)
class Surface:
    """Triangles in a balanced tree of boxes: node k has the children 2k and 2k + 1, and each leaf an equal run."""

    content: bytes  # the file, so that a scene can be saved after the original has gone
    corners: np.ndarray  # (3 × triangles, 3) in the leaves' order
    boxes: np.ndarray  # (2 × leaves, 6) least and greatest corner; node 1 is the root
    sketch: np.ndarray  # (triangles, 3, 3) few enough to draw
    triangles: int
    open_edges: int  # with any, it has no inside

    @property
    def bounds(self) -> np.ndarray:
        return self.boxes[1].reshape(2, 3)


def read_surface(path: Path) -> Surface:
    """A binary or text STL file, or a `DataError` that says what is wrong with it."""
    import trimesh

    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path.name} is over {MAX_BYTES // 10**6} MB: decimate the mesh, and save it as binary STL.")
    content = path.read_bytes()
    binary = _is_binary(content, path.name)
    plain = content if binary else content.decode("ascii", "ignore").encode()  # only a solid's name can be other
    try:
        mesh = trimesh.load_mesh(io.BytesIO(plain), file_type="stl", process=False)
    except (ValueError, IndexError):
        raise _broken(path.name) from None
    if not (np.abs(mesh.vertices) < _FARTHEST).all():
        raise DataError(f"{path.name} has corners that are not numbers, or absurdly far away: export it again.")
    mesh.merge_vertices()
    faces = np.asarray(mesh.faces).reshape(-1, 3)
    mesh.update_faces((faces != np.roll(faces, 1, axis=1)).all(axis=1))
    if not len(mesh.faces):
        raise DataError(f"{path.name} has no triangles: export it again as STL.")
    mesh.update_faces(mesh.unique_faces())
    uses = np.unique(mesh.edges_sorted @ [len(mesh.vertices), 1], return_counts=True)[1]
    vertices, faces = np.array(mesh.vertices), np.array(mesh.faces)
    sketch = _sketch(vertices, faces, mesh.area)
    return Surface(content, *_tree(vertices[faces]), sketch, len(faces), int((uses % 2).sum()))


def _is_binary(content: bytes, name: str) -> bool:
    """Also refuses a file that was cut short, which must not pass as a smaller obstacle."""
    count = int.from_bytes(content[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    if len(content) == _HEADER_BYTES + _TRIANGLE_BYTES * count:
        if count > MAX_TRIANGLES:
            raise DataError(f"{name} has {count:,} triangles, and the limit is {MAX_TRIANGLES:,}: decimate it.")
        return True
    if b"endsolid" not in content[-1000:].lower():
        raise _broken(name)
    return False


def _broken(name: str) -> DataError:
    return DataError(f"{name} is not a whole STL file: export the mesh again as STL.")


def _tree(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels = max(int(np.log2(len(triangles) / _LEAF_TRIANGLES)), 0)
    padding = np.linspace(0, len(triangles) - 1, -len(triangles) % 2**levels).astype(int)
    triangles = np.concatenate([triangles, triangles[padding, :1].repeat(3, axis=1)])
    centres = triangles.mean(axis=1).T.astype(np.float32, order="C")
    order: np.ndarray = np.arange(len(triangles))
    for level in range(levels):
        order = order.reshape(2**level, -1)
        groups = centres[:, order]
        along = groups[np.ptp(groups, axis=2).argmax(axis=0), np.arange(len(order))]
        order = np.take_along_axis(order, along.argpartition(along.shape[1] // 2, axis=1), axis=1)
    leaves = triangles[order.ravel()].reshape(2**levels, -1, 3)
    rows = [np.hstack([leaves.min(axis=1), leaves.max(axis=1)])]
    for _ in range(levels):
        pairs = rows[0].reshape(-1, 2, 6)
        rows.insert(0, np.hstack([pairs[..., :3].min(axis=1), pairs[..., 3:].max(axis=1)]))
    return leaves.reshape(-1, 3), np.vstack([rows[0], *rows])


def _sketch(vertices: np.ndarray, faces: np.ndarray, area: float) -> np.ndarray:
    """Merges the corners in each cell of a grid."""
    if len(faces) <= _SKETCH_TRIANGLES:
        return vertices[faces]
    cell = max(np.sqrt(3 * area / _SKETCH_TRIANGLES), np.ptp(vertices, axis=0).max() / 2**19)
    cells = ((vertices - vertices.min(axis=0)) / cell).astype(np.int64) @ [2**40, 2**20, 1]
    _, owners, counts = np.unique(cells, return_inverse=True, return_counts=True)
    merged = np.column_stack([np.bincount(owners, axis) / counts for axis in vertices.T])
    faces = owners[faces]
    return merged[faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]]
