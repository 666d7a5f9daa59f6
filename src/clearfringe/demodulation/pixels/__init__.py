"""Each pixel's phasor from its own samples, once the bench is known."""
