"""Each objective against its definition."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from clearfringe.denoising import Kind  # noqa: E402
from clearfringe.learn.batches import Batch  # noqa: E402
from clearfringe.learn.objectives import LABEL_FREE, OBJECTIVES, terms_of  # noqa: E402
from clearfringe.learn.objectives.neighbours import focal_frequency, sub_sampler  # noqa: E402
from clearfringe.learn.objectives.push_pull import jpeg  # noqa: E402
from clearfringe.networks import architectures  # noqa: E402

SIGMA = 0.5


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def noisy(clean, kind=Kind.IMAGE, target=None):
    side = torch.full_like(clean[:, :1], SIGMA).expand(-1, kind.inputs - kind.signals, -1, -1)
    if kind is Kind.PHASOR:
        side = side * torch.tensor([1, 1, 0.5])[:, None, None]  # the last plane is the noise times its correlation
    planes = torch.cat([clean + SIGMA * torch.randn_like(clean), side], dim=1)
    return Batch(planes, clean * torch.nan if target is None else target, torch.ones_like(clean[:, :1]))


def scaling(factor):
    """A network whose losses can be worked out on paper."""
    return lambda planes: factor * planes[:, :1]


def loss(name, network, batch, progress=1.0):
    torch.manual_seed(1)
    return float(sum(terms_of(OBJECTIVES[name](network, batch, progress)).values()).detach())


ONES = torch.ones(8, 1, 128, 128)
K, V = 0.6, SIGMA**2
TRUE_ERROR = (1 - K) ** 2 + K**2 * V  # of y -> K y, where the truth is 1


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sure", TRUE_ERROR),
        ("recorrupted2recorrupted", (1 - K) ** 2 + K**2 * V * (1 + 0.5**2) + V * (1 + 1 / 0.5**2)),
        ("noisier2noise", ((K - 1) / 2) ** 2 * (1 + V) + ((K + 1) / 2) ** 2 * V),
        ("noise2void", TRUE_ERROR + V),
        ("noise2self", (1 - K) ** 2 + K**2 * V * (1 + 1 / 8) + V),
        ("neighbor2neighbor", TRUE_ERROR + V + 2 * (1 - K) ** 2 * (1 + V)),
    ],
)
def test_the_expected_loss_of_a_plain_scaling(name, expected):
    assert loss(name, scaling(K), noisy(ONES)) == pytest.approx(expected, rel=0.04)


def test_a_noisy_target_adds_only_its_own_variance():
    assert loss("clean", scaling(K), noisy(ONES, target=ONES)) == pytest.approx(TRUE_ERROR, rel=0.02)
    assert loss("noise2noise", scaling(K), noisy(ONES, target=noisy(ONES).noisy)) == pytest.approx(
        TRUE_ERROR + V, rel=0.02
    )


def test_fresh_noise_can_have_the_correlation_that_the_batch_states():
    fresh = noisy(ONES.repeat(1, 2, 1, 1), Kind.PHASOR).fresh_noise(coloured=True)
    assert fresh.std().item() == pytest.approx(SIGMA, rel=0.02)
    assert (fresh * fresh.roll(1, 2)).mean().item() / V == pytest.approx(0.5, abs=0.02)


def test_the_sub_sampler_draws_the_eight_side_by_side_pairs_of_each_cell_alike():
    y, x = torch.meshgrid(torch.arange(128.0), torch.arange(128.0), indexing="ij")
    places = torch.stack([y, x])[None]
    first, second = sub_sampler(places)(places)
    assert (first // 2 == places[..., ::2, ::2] // 2).all() and (second // 2 == first // 2).all()
    assert ((first - second).abs().sum(1) == 1).all()
    counts = torch.cat([first % 2, second % 2], dim=1).flatten(2)[0].unique(dim=1, return_counts=True)[1]
    assert len(counts) == 8 and counts.min() > 0.85 * counts.max()


def test_the_focal_frequency_loss_is_its_formula_in_float32_with_a_fixed_weight():
    difference = torch.randn(2, 1, 12, 16).bfloat16().float().requires_grad_()
    spectrum = np.fft.fft2(difference.detach().numpy(), norm="ortho")
    focus = abs(spectrum) / abs(spectrum).max(axis=(2, 3), keepdims=True)
    with torch.autocast("cpu", torch.bfloat16):
        found = focal_frequency(difference.bfloat16())
    assert found.dtype == torch.float32 and found.item() == pytest.approx(np.mean(focus * abs(spectrum) ** 2), rel=1e-5)
    focal_frequency(difference).backward()
    np.testing.assert_allclose(
        difference.grad, 2 * np.fft.ifft2(focus * spectrum, norm="ortho").real / focus.size, atol=1e-7
    )


@pytest.mark.parametrize(("epoch", "gamma"), [(1, 0.025), (3, 0.075), (6, 0.15), (100, 0.15)])
def test_the_dual_domain_loss_is_the_papers_sum(epoch, gamma):
    batch, f = noisy(torch.randn(2, 1, 16, 16)), lambda planes: torch.tanh(planes[:, :1])
    torch.manual_seed(1)
    split = sub_sampler(batch.planes)
    (g1, g2), (d1, d2) = split(batch.noisy), split(f(batch.planes))
    reconstruction = ((f(g1) - g2) ** 2).mean() + ((f(g2) - g1) ** 2).mean()
    regulariser = ((f(g1) - g2 - (d1 - d2)) ** 2).mean()
    total = reconstruction + gamma * regulariser + focal_frequency(f(g1) - g2)
    assert loss("dual-domain", f, batch, (epoch - 0.5) / 100) == pytest.approx(total.item(), rel=1e-5)


@pytest.mark.parametrize("name", ["push-pull-literal", "push-pull"])
def test_the_push_pull_loss_is_its_four_terms(name):
    batch, literal = noisy(torch.randn(2, 1, 16, 16)), name.endswith("literal")

    def f(planes):
        return planes[:, :1] * torch.linspace(0, 1, 16)[:, None]

    def seen(image, rows):
        return f(image.roll(rows, 2)).roll(0 if literal else -rows, 2)

    torch.manual_seed(1)
    fresh = SIGMA * torch.randn_like(batch.noisy)
    a1, a2 = batch.noisy + fresh, batch.noisy + (SIGMA * torch.randn_like(fresh) if literal else -fresh)
    s, down1, down2, up1, up2 = torch.randint(6, (5,)).tolist()
    push = f(a1) - a2.roll(s * literal, 2), f(f(a1)) - jpeg(a2, int(torch.randint(80, 101, ())))
    pull = seen(a1, down1) - seen(a1, -up1), seen(a2, down2) - seen(a2, -up2)
    assert loss(name, f, batch) == pytest.approx(sum((term**2).mean().item() for term in push + pull), rel=1e-5)


def test_only_opposed_noise_keeps_push_pull_from_copying_the_inputs_noise():
    batch = noisy(0 * ONES[:2])
    best = {
        name: min((0, 0.2, 0.4, 0.6), key=lambda k: loss(name, scaling(k), batch))
        for name in ("push-pull", "push-pull-aligned")
    }
    assert best["push-pull"] == 0 and best["push-pull-aligned"] >= 0.4


def test_wavelet_down_sampling_is_the_papers_slices_and_spans_haars_transform():
    down, x = architectures.WaveletDown(3, 5), torch.randn(1, 3, 8, 8)
    bands = torch.stack([x[..., y::2, z::2] for y in (0, 1) for z in (0, 1)], dim=2).flatten(1, 2)
    torch.testing.assert_close(
        down(x), torch.nn.functional.conv2d(bands, down.weight.flatten(1)[..., None, None], down.bias)
    )
    haar = architectures.WaveletDown(1, 4)
    haar.weight.data = torch.tensor([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]).view(4, 1, 2, 2) / 2
    haar.bias.data.zero_()
    assert haar(x[:, :1]).norm().item() == pytest.approx(x[:, :1].norm().item())


def test_the_papers_u_net_starts_from_kaiming_weights():
    weight = architectures.build(Kind.IMAGE, {"name": "unet", "widths": [48, 48]}).encode[1][0].weight
    assert weight.std().item() == pytest.approx((2 / weight[0].numel()) ** 0.5, rel=0.03)


@pytest.mark.parametrize("kind", [Kind.IMAGE, Kind.PHASOR])
@pytest.mark.parametrize(
    "architecture",
    [
        {"name": "compact", "widths": [8, 8]},
        {"name": "unet", "widths": [8, 8]},
        {"name": "dncnn", "depth": 3, "width": 8},
    ],
)
@pytest.mark.parametrize("name", [*LABEL_FREE, "clean"])
def test_any_objective_descends_with_any_network(name, architecture, kind):
    clean = torch.ones(2, kind.signals, 16, 16)
    network, batch = (
        architectures.build(kind, architecture),
        noisy(clean, kind, clean if name in ("clean", "noise2noise") else None),
    )
    torch.manual_seed(1)
    before = sum(terms_of(OBJECTIVES[name](network, batch, 0.0)).values())
    before.backward()
    network.head.weight.data -= 1e-3 * network.head.weight.grad / network.head.weight.grad.norm()
    assert loss(name, network, batch, 0.0) < before.item()
