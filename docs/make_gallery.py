"""Solves every example, and writes gallery.md and its pictures: `python docs/make_gallery.py [NAME...]`."""

import io
import sys
from pathlib import Path

from PIL import Image

import ritzdsl

DOCS = Path(__file__).parent
EXAMPLES = DOCS.parent / "examples"
TOPICS = {
    "Heat": ["heated_plate", "radiating_wall", "fuel_pellet", "heated_ball", "cooling_fin"],
    "Solids and surfaces": ["torsion", "plate_with_hole", "clamped_plate", "soap_film"],
    "Fluids": ["creeping_flow", "driven_cavity", "viscous_shock", "drifting_dye"],
    "Fields and waves": ["dielectric_rod", "sound_scattering", "string", "drum"],
    "Quantum mechanics": ["quantum_well", "wave_packet"],
    "Dynamics, data and chance": ["pendulum", "epidemic", "option_price", "escape_time"],
    "Stated methods": ["deep_ritz", "holder"],
}
INTRODUCTION = """\
# Gallery

Each picture is the one that `ritzc solve examples/NAME.ritz` saves. The tests solve every example, and
compare it with a closed form, a conservation law or another method.
`python docs/make_gallery.py` makes this page.
"""


def draw(name):
    content = io.BytesIO()
    ritzdsl.solve(EXAMPLES / f"{name}.ritz").plot().savefig(
        content, format="png", dpi=90, bbox_inches="tight"
    )
    picture = Image.open(content).convert("RGB").quantize(256)
    picture.save(DOCS / "gallery" / f"{name}.png", optimize=True)


def page():
    parts = [INTRODUCTION]
    for topic, names in TOPICS.items():
        parts.append(f"## {topic}\n")
        for name in names:
            caption = (EXAMPLES / f"{name}.ritz").read_text(encoding="utf-8").splitlines()[0].lstrip("# ")
            parts.append(
                f"[`{name}.ritz`](../examples/{name}.ritz): {caption}.\n\n![{name}](gallery/{name}.png)\n"
            )
    return "\n".join(parts)


if __name__ == "__main__":
    (DOCS / "gallery").mkdir(exist_ok=True)
    for name in sys.argv[1:] or [name for names in TOPICS.values() for name in names]:
        draw(name)
    (DOCS / "gallery.md").write_text(page(), encoding="utf-8")
