"""Drawing triangles with a depth buffer, compiled, so that a mesh needs no OpenGL."""

import numpy as np

from shapepilot.models.ctr.compiling import compiled


@compiled
def fill_triangles(corners: np.ndarray, colours: np.ndarray, depths: np.ndarray, pixels: np.ndarray) -> None:
    """`corners` is (triangles, 3, 3): column, row and nearness. Its tilt picks a shade from `colours`."""
    height, width = pixels.shape
    for k in range(len(corners)):
        x, y, z = corners[k, 0, 0], corners[k, 0, 1], corners[k, 0, 2]
        ux, uy, uz = corners[k, 1, 0] - x, corners[k, 1, 1] - y, corners[k, 1, 2] - z
        vx, vy, vz = corners[k, 2, 0] - x, corners[k, 2, 1] - y, corners[k, 2, 2] - z
        nx, ny, area = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        if abs(area) < 1e-9:
            continue
        lit = (0.85 * area - 0.3 * nx - 0.4 * ny) * np.sign(area) / np.sqrt(nx * nx + ny * ny + area * area)
        colour = colours[int(min(max(lit, 0.0), 0.999) * len(colours))]
        left, right = max(x + min(0.0, ux, vx), 0.0), min(x + max(0.0, ux, vx), width - 1.0)
        top, bottom = max(y + min(0.0, uy, vy), 0.0), min(y + max(0.0, uy, vy), height - 1.0)
        for row in range(int(np.ceil(top)), int(np.floor(bottom)) + 1):
            for column in range(int(np.ceil(left)), int(np.floor(right)) + 1):
                u = ((column - x) * vy - (row - y) * vx) / area
                v = ((row - y) * ux - (column - x) * uy) / area
                if u >= 0 and v >= 0 and u + v <= 1 + 1e-9 and z + u * uz + v * vz > depths[row, column]:
                    depths[row, column], pixels[row, column] = z + u * uz + v * vz, colour
