"""From a noisy phasor, image or wrapped map to a clean one."""

from clearfringe.denoising.images import denoise
from clearfringe.denoising.model import Model, load_model
from clearfringe.denoising.phasors import denoise_phasor
from clearfringe.denoising.wrapped_maps import denoise_phase
from clearfringe.networks.kinds import Kind

__all__ = ["Kind", "Model", "denoise", "denoise_phase", "denoise_phasor", "load_model"]
