"""Each of demodulation's kernels equals a few lines of NumPy, and their threads and cache are safe to share."""

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numba
import numpy as np
import pytest
from optics import SHAPE, equal, part, record
from scipy import ndimage
from threadpoolctl import threadpool_info

import clearfringe as cf
from clearfringe.demodulation import validity
from clearfringe.demodulation.fitting import screening
from clearfringe.demodulation.fitting._adjustment import best_change, gram, inverse_roots, times
from clearfringe.demodulation.fitting._sampling import bin_means, centred
from clearfringe.demodulation.fitting.adjustment import Adjustment
from clearfringe.demodulation.fitting.faults import AMBIENT, FADING, FLICKER, RESPONSE, STEPS, VIBRATION, Term
from clearfringe.demodulation.fitting.layout import bench_on, layout_of, numbers_of
from clearfringe.demodulation.fitting.sampling import Sampler
from clearfringe.demodulation.pixels._repair import look_around, mark_suspects
from clearfringe.demodulation.pixels.linear import design_matrix, solve_linear
from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw
from clearfringe.demodulation.pixels.rails import Rails, clipped_samples
from clearfringe.demodulation.pixels.solver import PixelSolver
from clearfringe.demodulation.pixels.tables import remove_ripple, table_suffices
from clearfringe.demodulation.pixels.waveform import waveform
from clearfringe.demodulation.validity._kernels import cell_slopes, sum_faint
from clearfringe.numerics import kernels
from clearfringe.numerics.cells import blur, local_slope, sum_cells
from clearfringe.numerics.trig import arctan2, cos_sin, wrap
from clearfringe.results import Bench
from clearfringe.results.flags import FLAGS

SCENE = part()
UNEVEN = replace(Bench.ideal(np.array([0, 0.9, 2.1, 2.8, 4.2, 5.1])), gains=np.linspace(0.9, 1.1, 6))
IMPURE = replace(UNEVEN, harmonics=np.array([[0.25, 0.03], [-0.04, 0.01]]))
LAW = NoiseLaw(*np.float32([1e-5, 1e-4, 0]))


def rendered(bench):
    return np.float32(bench.render(SCENE.phase, SCENE.background, SCENE.modulation))


def by_cell(plane):
    return plane.reshape(len(plane) // 4, 4, -1, 4).sum(axis=(1, 3))


def random_maps(rng):
    return Maps(*rng.uniform(1, 2, (5, 8, 12)).astype(np.float32)), FLAGS(rng.random((8, 12)) < 0.2)


def test_trigonometry():
    for angle in np.linspace(-3.14, 3.14, 401, dtype=np.float32):
        assert cos_sin(angle) == pytest.approx((np.cos(angle), np.sin(angle)), abs=3e-6)
        assert arctan2(np.sin(angle), np.cos(angle)) == pytest.approx(angle, abs=4e-6)


def test_the_waveform_and_its_slope_are_the_benchs(rng):
    bench = replace(Bench.ideal(np.zeros(1)), harmonics=rng.normal(0, 0.03, (8, 2)))
    angle = np.linspace(-7, 7, 4000)
    value, slope = waveform(angle, bench.harmonics)
    expected = bench.render(angle[None], 0, 1)[0, 0]
    np.testing.assert_allclose(value, expected, atol=3e-5)
    np.testing.assert_allclose(slope[1:-1], np.gradient(expected, angle)[1:-1], atol=5e-4)


def test_the_linear_solver_is_least_squares(rng):
    frames, design = rendered(UNEVEN) + np.float32(rng.normal(0, 0.01, (6, *SHAPE))), design_matrix(UNEVEN)
    solver = np.linalg.pinv(design)
    background, real, imag = unknowns = np.tensordot(solver, frames, 1)
    phase, fitted = np.arctan2(imag, real), np.tensordot(design, unknowns, 1)
    pull = np.multiply.outer(solver[2], np.cos(phase)) - np.multiply.outer(solver[1], np.sin(phase))
    maps = solve_linear(frames, UNEVEN, LAW, Rails())
    np.testing.assert_allclose(maps[:2], [background, np.hypot(real, imag)], atol=1e-5)
    assert abs(wrap(maps.wrapped - phase)).max() < 1e-5
    np.testing.assert_allclose(maps.noise, np.sqrt(np.sum(pull**2 * (LAW.read + LAW.shot * fitted), axis=0)), rtol=0.03)
    squares = np.sum((frames - fitted) ** 2, axis=0)
    np.testing.assert_allclose(maps.misfit, squares / (LAW.read + LAW.shot * background), atol=0.1)


def test_the_table_undoes_the_ripple_of_harmonics():
    wrapped = solve_linear(rendered(IMPURE), IMPURE, LAW, Rails()).wrapped
    before = abs(wrap(wrapped - SCENE.phase)).max()
    remove_ripple(wrapped, IMPURE)
    assert abs(wrap(wrapped - SCENE.phase)).max() < 1e-3 < 0.05 < before


@pytest.mark.parametrize(("frames", "strength"), [([0, 2, 4], 1), ([0, 1, 3, 4, 5], 0.15)])
def test_the_table_is_as_good_as_gauss_newton_where_it_is_used(frames, strength, rng):
    bench = replace(IMPURE.of_frames(np.array(frames)), harmonics=strength * IMPURE.harmonics)
    frames, rails = rendered(bench) + np.float32(rng.normal(0, 0.01, (len(frames), *SHAPE))), Rails(0.1, 0.8)
    assert table_suffices(bench, 0.03) and not table_suffices(IMPURE, 0.03)
    solver = PixelSolver(frames, bench, NoiseLaw(*np.float32([5e-5, 1e-4, 0])), rails)
    points, levels = solver.gather(np.arange(frames[0].size))
    maps = Maps(*(plane.ravel() for plane in solver.solve_all(0.03)))
    newton, whole = solver.solve(levels, np.ones(levels.shape, bool), points).maps, np.isfinite(maps.misfit)
    assert np.std(wrap(maps.wrapped - newton.wrapped) * newton.modulation / newton.noise) < (
        0.01 if strength == 1 else 0.15
    )
    np.testing.assert_allclose(maps[:2], newton[:2], atol=0.005)
    assert np.mean(maps.noise / newton.noise) == pytest.approx(1, abs=0.015)
    assert maps.misfit[whole].mean() == pytest.approx(newton.misfit[whole].mean(), abs=0.06)
    assert whole[rails.hold(levels).all(axis=0)].all() and not whole[levels.max(axis=0) > 0.85].any()


@pytest.mark.parametrize(("tilt", "offset"), [(0, 0), (0.05, 0), (1, 0), (0, 0.1)])
def test_gauss_newton_inverts_the_bench(tilt, offset, rng):
    bench = replace(IMPURE, tilts=tilt * rng.uniform(-1, 1, (6, 2)), offsets=offset * rng.random(6))
    maps = PixelSolver(rendered(bench), bench, LAW, Rails()).solve_all()
    assert np.quantile(abs(wrap(maps.wrapped - SCENE.phase)), 0.99) < 1e-3
    assert np.quantile(abs(maps.modulation - SCENE.modulation), 0.99) < 1e-3


def test_gauss_newton_on_some_samples_is_least_squares_on_those(rng):
    frames, used = rendered(UNEVEN) + np.float32(rng.normal(0, 0.01, (6, *SHAPE))), np.arange(6) != 2
    solver = PixelSolver(frames, UNEVEN, NoiseLaw(*np.float32([1, 0, 0])), Rails())
    points, levels = solver.gather(np.arange(300))
    found, design = solver.solve(levels, np.tile(used[:, None], 300), points), design_matrix(UNEVEN)
    hat = design @ np.linalg.pinv(design[used])
    np.testing.assert_allclose(found.expected, hat @ levels[used], atol=1e-5)
    np.testing.assert_allclose(found.leverage[:, 0], np.sum(hat**2, axis=1), rtol=1e-3)
    np.testing.assert_allclose(found.maps.misfit, np.sum((levels - found.expected)[used] ** 2, axis=0), atol=1e-7)


def test_eliminating_the_pixels_solves_the_whole_problem():
    """One round from a bench that is slightly wrong comes ten times nearer the true one."""
    sample = Sampler(rendered(IMPURE), None).triplets(100, Rails())
    truth = Adjustment(sample, IMPURE)
    faults, wrong = [STEPS, (Term("harmonics", 0, 2),)], 0.003 * np.array([1, -1, 2, 0, -2, 0, 3])

    def settle(adjustment):
        equations = adjustment.linearise(faults)
        change = np.linalg.lstsq(equations.normal, equations.gradient, rcond=1e-7)[0]
        adjustment.apply(equations, change)

    for _ in range(5):
        settle(truth)
    bench = bench_on(truth.numbers.copy())
    truth.apply(truth.linearise(faults), wrong)
    settle(truth)
    np.testing.assert_allclose(truth.bench.steps, bench.steps, atol=5e-4)
    np.testing.assert_allclose(truth.bench.harmonics, bench.harmonics, atol=5e-4)


def test_each_terms_column_is_the_derivative_of_the_levels(rng):
    bench = replace(IMPURE, tilts=rng.normal(0, 0.1, (6, 2)), offsets=rng.normal(0, 0.02, 6))
    sample = Sampler(rendered(bench), None).triplets(30, Rails())
    faults = STEPS, FLICKER, AMBIENT, FADING, VIBRATION, *RESPONSE, (Term("harmonics", 1, 3),)
    adjustment, codes = Adjustment(sample, bench), layout_of(faults, 6).codes
    columns = adjustment.derivatives(codes, bench, sample)[1]
    for term, column in zip(sum(faults, ()), columns, strict=False):
        nudged = bench_on(numbers_of(bench))
        term.view(nudged)[:] += 0.002
        residual = adjustment.derivatives(codes, nudged, sample)[1][-1]
        np.testing.assert_allclose((columns[-1] - residual) / 0.002, column, atol=5e-3)


def test_small_matrices_at_many_points(rng):
    tall, vectors = rng.normal(size=(5, 3, 20)), rng.normal(size=(2, 3, 20))
    np.testing.assert_allclose(times(tall, vectors), np.einsum("ijm,pjm->pim", tall, vectors))
    matrices = times(tall, tall.swapaxes(0, 1).copy(), transposed=True)
    roots = np.moveaxis(inverse_roots(matrices, (0.0, 1.0, 2.0)), -1, 0)
    expected = np.linalg.inv(np.einsum("nim,njm->mij", tall, tall) + np.diag([0, 1, 2]))
    np.testing.assert_allclose(roots @ roots.swapaxes(1, 2), expected, rtol=1e-5)


def test_the_best_change_leaves_no_gradient_along_what_is_free(rng):
    tall, (gradient, fixed), free = rng.normal(size=(20, 9)), rng.normal(size=(2, 9)), np.arange(9) % 3 > 0
    change, gain = best_change(normal := tall.T @ tall, gradient, free, fixed)
    np.testing.assert_allclose(np.where(free, normal @ change - gradient, change - fixed), 0, atol=1e-9)
    assert gain == pytest.approx(2 * change @ gradient - change @ normal @ change)


def test_centring_and_binning(rng):
    levels = np.where(rng.random((5, 9)) < 0.2, np.nan, rng.random((5, 9)))
    np.testing.assert_allclose(centred(levels), np.nan_to_num(levels - np.nanmean(levels, axis=0)), atol=1e-12)
    frames = record(SCENE.light(equal(3)))
    means, clipped = bin_means(frames, np.ones((0, 0), bool), np.array([[7, -1], [20, 5]]), 2, 3, 0.0, 150.0)
    np.testing.assert_allclose(means[:, 0], frames[:, 7:9, 20:23].mean(axis=(1, 2)))
    np.testing.assert_allclose(clipped[:, 0], np.mean(frames[:, 7:9, 20:23] >= 150, axis=(1, 2)))
    assert np.isnan(means[:, 1]).all()


def test_clipping_among_neighbours(rng):
    frames = np.uint8(255 * (rng.random((2, 12, 12)) < 0.4))
    crowded = (frames == 255) & (ndimage.uniform_filter(frames / 255, (1, 3, 3)) > 0.3)
    found = clipped_samples(frames, np.indices((10, 10)).reshape(2, -1) + 1, Rails(-1.0, 255.0))
    np.testing.assert_array_equal(found.reshape(2, 10, 10), crowded[:, 1:-1, 1:-1])


def test_the_loan_is_the_neighbours_mean(rng):
    maps, flags = random_maps(rng)
    found, others = np.zeros((4, 1), np.float32), flags == 0
    look_around(0, 1, maps.background, maps.modulation, flags, np.array([3 * 12 + 5]), np.array([True]), found)
    others[3, 5] = False
    levels, contrasts = (part[1:6, 3:8][others[1:6, 3:8]] for part in (maps[0], maps.modulation / maps.background))
    np.testing.assert_allclose(found[:, 0], [levels.mean(), levels.var(), contrasts.mean(), contrasts.var()], rtol=1e-4)


def test_the_survey_and_the_sums_of_cells(rng):
    maps, flags = random_maps(rng)
    weight, cells = (flags == 0) / maps.noise**2, validity.survey(maps, flags, largest_misfit=1.5)
    np.testing.assert_allclose(cells.power, by_cell(weight * maps.modulation**2) / by_cell(weight), rtol=1e-5)
    np.testing.assert_allclose(cells.variance, by_cell(flags == 0) / by_cell(weight), rtol=1e-5)
    np.testing.assert_allclose(cells.misfit * cells.whole, by_cell((flags == 0) * maps.misfit.clip(0, 1.5)), rtol=1e-5)
    summed = sum_cells(maps.wrapped, maps.modulation, maps.noise, maps.background).phasor
    turned = maps.modulation / maps.noise * np.exp(1j * (maps.wrapped - maps.background))
    np.testing.assert_allclose(summed, by_cell(turned), rtol=1e-4)


def test_the_local_slope_is_the_angle_of_the_summed_turns(rng):
    maps, flags = random_maps(rng)
    wrapped = np.where(flags, np.nan, maps.wrapped)
    for axis, slope in enumerate(local_slope(wrapped, maps.modulation, maps.noise, 1)):
        turns = np.nan_to_num(maps.modulation / maps.noise * np.exp(1j * np.diff(wrapped, axis=axis, append=np.nan)))
        np.testing.assert_allclose(slope, np.angle(blur(np.complex64(by_cell(turns)), 1)), atol=1e-4)


def test_the_sums_of_faint_phasors_and_the_marks_of_suspects(rng):
    maps, flags = random_maps(rng)
    sums, marks, ratio = np.empty((2, 2, 3), np.float32), np.empty(flags.shape, bool), maps.modulation / maps.noise
    sum_faint(0, 8, maps, flags, np.ones(2, bool), np.float32(1.2), sums)
    expected = by_cell((flags == 0) * (ratio < 1.2) * ratio * np.exp(1j * maps.wrapped))
    np.testing.assert_allclose(sums[0] + 1j * sums[1], expected, rtol=1e-4)
    mark_suspects(0, 8, maps, flags, np.float32(1.5), np.float32(3), marks)
    np.testing.assert_array_equal(marks, (flags == 0) & (maps.misfit >= 1.5) & (maps.background + maps.modulation >= 3))


def test_a_cells_slope_and_whether_it_is_rough(rng):
    wrapped = np.float32(wrap(rng.normal(0, 0.7, (8, 12)) + np.arange(12)))
    cells = wrapped.reshape(2, 4, 3, 4).swapaxes(1, 2).reshape(6, 4, 4)
    down, across = (wrap(np.diff(cells, axis=axis)).reshape(6, -1) for axis in (1, 2))
    slope, rough = cell_slopes(wrapped, *np.indices((2, 3)).reshape(2, -1), 1.0)
    np.testing.assert_allclose(slope, across.mean(axis=1) + 1j * down.mean(axis=1), atol=1e-5)
    np.testing.assert_array_equal(rough, np.maximum(across.std(axis=1), down.std(axis=1)) >= 1)


def test_dropping_below_each_cells_bar(rng):
    maps, flags = random_maps(rng)
    least, excess = rng.uniform(1, 2, (2, 2, 3)).astype(np.float32)
    bar, factor = (np.kron(cells, np.ones((4, 4))) for cells in (least, np.sqrt(excess - 1)))
    sigma = np.where((flags == 0) & (maps.modulation >= bar), maps.noise / maps.modulation, np.nan)
    validity.drop_below(maps, flags, least, excess)
    np.testing.assert_allclose([maps.noise, maps.misfit], [sigma, factor * sigma], rtol=1e-5)
    np.testing.assert_array_equal(flags > 0, np.isnan(maps.wrapped))


def test_threads_demodulate_side_by_side_and_leave_blas_as_it_was(monkeypatch):
    together, before = threading.Barrier(2), threadpool_info()

    def meeting(*arguments):
        together.wait(20)
        return Sampler(*arguments)

    monkeypatch.setattr(screening, "Sampler", meeting)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(cf.demodulate, [record(SCENE.light(equal(4)))] * 2)
    np.testing.assert_array_equal(first.wrapped, second.wrapped)
    assert all(library in threadpool_info() for library in before)


def test_a_containers_quota_limits_the_threads(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "64")
    monkeypatch.setattr(kernels, "_usable_cores", lambda: 3)
    assert kernels.thread_count() == 3
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    assert kernels.thread_count() == 2


def doubled(value):
    return 2 * value


def test_the_cache_is_written_under_a_lock_and_survives_an_index_of_another_version(tmp_path, monkeypatch):
    from filelock import FileLock

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    first = kernels.kernel(doubled)
    with ThreadPoolExecutor(1) as pool:
        with FileLock(f"{first._made().stats.cache_path}/kernels.lock"):
            compiling = pool.submit(first, 2)
            with pytest.raises(TimeoutError):
                compiling.result(0.5)
        assert compiling.result() == 4
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes().replace(b"numba.core", b"numba.gone"))
    compiled = []
    with kernels.when_compiling(compiled.append):
        assert kernels.kernel(doubled)(3) == 6
        again = kernels.kernel(doubled)
        assert again(4) == 8 and again._made().stats.cache_hits
    assert compiled == [__name__]


def test_calls_side_by_side_may_be_nested_deeper_than_there_are_threads(monkeypatch):
    def count_leaves(depth):
        return sum(kernels.side_by_side(*[lambda: count_leaves(depth - 1)] * 3)) if depth else 1

    with ThreadPoolExecutor(2) as pool:
        monkeypatch.setattr(kernels, "thread_count", lambda: 2)
        monkeypatch.setattr(kernels, "_pool", lambda process: pool)
        assert count_leaves(5) == 3**5


def test_a_busy_pool_keeps_no_argument_or_result_alive(monkeypatch):
    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(kernels, "thread_count", lambda: 2)
        monkeypatch.setattr(kernels, "_pool", lambda process: pool)
        pool.submit((free := threading.Event()).wait)  # so that the tasks stay in its queue
        values = np.zeros(3)
        maps = [weakref.ref(one) for one in (values, *kernels.side_by_side(values.copy, values.copy))]
        del values
        alive = [one() is not None for one in maps]
        free.set()
    assert not any(alive)


def test_the_sampler_reads_nan_off_the_image_and_the_mask(rng):
    frames, mask, points = (
        rng.random((3, 20, 30), np.float32),
        rng.random((20, 30)) < 0.8,
        rng.integers(-3, 33, (2, 9, 50)),
    )
    frames[1, ::4] = np.inf
    padded = np.pad(
        np.where(mask & np.isfinite(frames), frames, np.nan), [(0, 0), (20, 20), (20, 20)], constant_values=np.nan
    )
    np.testing.assert_array_equal(Sampler(frames, mask).at(points, 1, -2), padded[:, points[0] + 21, points[1] + 18])


@pytest.mark.parametrize("count", [1, 2, 7, 13])
def test_the_gram_matrix(count, rng):
    parts = rng.standard_normal((count, 3, 401))
    np.testing.assert_allclose(gram(parts), np.einsum("pim,qim->pq", parts, parts), atol=1e-9)
