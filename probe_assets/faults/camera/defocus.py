"""A lens that is out of focus."""

from probe_assets.core.arrays import Image
from probe_assets.faults.amounts import amount, percent
from probe_assets.faults.blur import blurred
from probe_assets.faults.everyday import CameraFault, limit


class Defocus(CameraFault):
    follows_side = True

    sigma: float = limit(0.06, within=(0, 0.5))

    def capture(self, image: Image) -> Image:
        return blurred(image, self.severity * self.sigma * self.side)

    def describe(self, object_name: str) -> str:
        sigma = self.severity * self.sigma
        pixels = amount(sigma * self.side)
        return f"defocus with a sigma of {percent(sigma)} of the median side ({pixels} px)"
