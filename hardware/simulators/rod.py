"""A flexible rod in MuJoCo: a chain of links that each bend two ways and stretch."""

from dataclasses import dataclass

import mujoco
import numpy as np

SUBSTEP_S = 0.01  # how often the loads, friction and creep are renewed


@dataclass(frozen=True)
class Material:
    """SI units. Shares are of the joint's own stiffness."""

    link_length: float
    link_mass: float
    radius: float
    stiffness: np.ndarray  # (links, 3): about x, about y, along z
    damping_s: float  # damping over stiffness
    friction: np.ndarray | float = 0.0  # the largest friction load, as the deflection that it could hold
    creep_share: float = 0.0
    creep_s: float = 1.0
    steps: int = 2  # MuJoCo steps a substep


class Rod:
    """Leaves the origin along +z. Friction follows Dahl's model, and creep is a Maxwell branch beside each spring."""

    def __init__(self, material: Material, gravity: tuple[float, float, float], tip_load_kg: float) -> None:
        self._material = material
        self._model = mujoco.MjModel.from_xml_string(_describe(material, gravity, tip_load_kg))
        self._data = mujoco.MjData(self._model)
        self._friction = np.zeros_like(material.stiffness)
        self._relaxed = np.zeros_like(material.stiffness)
        self._friction_limit = np.maximum(material.friction, 1e-12)
        mujoco.mj_forward(self._model, self._data)

    @property
    def deflection(self) -> np.ndarray:
        return self._data.qpos.reshape(-1, 3)

    def advance(self, load: np.ndarray, dt: float) -> None:
        """Hold `load` (links, 3) on the joints for one substep."""
        material, before = self._material, self.deflection.copy()
        inner = self._friction + material.creep_share * (before - self._relaxed)
        self._data.qfrc_applied[:] = (load - material.stiffness * inner).ravel()
        self._model.opt.timestep = dt / material.steps
        mujoco.mj_step(self._model, self._data, material.steps)
        moved = self.deflection - before
        limit = np.copysign(self._friction_limit, moved)
        self._friction += (limit - self._friction) * -np.expm1(-0.7 * moved / limit)
        self._relaxed += (self.deflection - self._relaxed) * (dt / material.creep_s)

    def sections(self) -> tuple[np.ndarray, np.ndarray]:
        """Centres (links + 1, 3) and orientations (links + 1, 3, 3) of the base and of each link's far end."""
        return self._data.site_xpos.copy(), self._data.site_xmat.reshape(-1, 3, 3).copy()


def _describe(material: Material, gravity: tuple[float, float, float], tip_load_kg: float) -> str:
    half = material.link_length / 2
    bodies = ""
    for index, stiffness in enumerate(material.stiffness):
        kinds = ('type="hinge" axis="1 0 0"', 'type="hinge" axis="0 1 0"', 'type="slide" axis="0 0 1"')
        joints = "".join(
            f'<joint {kind} stiffness="{k}" damping="{k * material.damping_s}"/>'
            for kind, k in zip(kinds, stiffness, strict=True)
        )
        bodies += (
            f'<body pos="0 0 {2 * half if index else half}">{joints}<site pos="0 0 {half}"/>'
            f'<geom type="cylinder" size="{material.radius} {half}" pos="0 0 {half}" mass="{material.link_mass}"/>'
        )
    load = f'<geom size="{material.radius}" pos="0 0 {half}" mass="{tip_load_kg}"/>' if tip_load_kg else ""
    return (
        f'<mujoco><option gravity="{" ".join(map(str, gravity))}"><flag constraint="disable"/></option>'
        f"<worldbody><site/>{bodies}{load}{'</body>' * len(material.stiffness)}</worldbody></mujoco>"
    )
