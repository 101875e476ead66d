"""Large simulations of the theory: each formula beside a Monte Carlo measurement that shares no code with it.

python benchmarks/theory.py [SECTION ...]
"""

import sys

import numpy as np
from scipy.linalg import lstsq

from outgrow import KernelStudent, compare_kernels, noise_weights, theory
from outgrow.experiments import cifar, synthetic
from outgrow.theory import Setting, Student

GRID = Setting(1 / np.arange(1, 6), [-0.2, 0, 0, 0, 0] + [0.3] * 5, iid_noise=0.1)


def gaussian(rng, rows, size):
    return rng.standard_normal((rows, size))


def signs(rng, rows, size):
    return rng.choice([-1.0, 1.0], (rows, size))


def cosine(rng, rows, size):
    return np.sqrt(2) * np.cos(2 * np.pi * np.outer(rng.uniform(size=rows), np.arange(1, size + 1)))


def draws(setting, size, rows, runs, features):
    """For each run, the modes' values and the teacher's labels."""
    rng = np.random.default_rng(0)
    known = len(setting.truth)
    for _ in range(runs):
        phi = features(rng, rows, max(size, known))
        teacher = setting.teacher + np.sqrt(setting.spectral_noise) * rng.standard_normal(known)
        yield phi, phi[:, :known] @ teacher + np.sqrt(setting.iid_noise) * rng.standard_normal(rows)


def error(fitted, truth):
    size = max(len(fitted), len(truth))
    return np.sum((np.pad(fitted, (0, size - len(fitted))) - np.pad(truth, (0, size - len(truth)))) ** 2)


def risks(setting, student, rows, runs, features=gaussian):
    """The risk of each of `runs` fits. The student has the first m modes."""
    root, result = np.sqrt(student.eigenvalues), []
    for phi, labels in draws(setting, len(root), rows, runs, features):
        z = phi[:, : len(root)] * root
        if student.ridge:
            weights = z.T @ np.linalg.solve(z @ z.T + rows * student.ridge * np.eye(rows), labels)
        else:
            weights = lstsq(z, labels, lapack_driver="gelsy", check_finite=False)[0]
        result.append(error(weights * root, setting.truth))
    return np.array(result)


def show(case, predicted, measured, note=""):
    mean, spread = np.mean(measured), np.std(measured) / np.sqrt(len(measured))
    gap = predicted / mean - 1
    print(
        f"{case:44} formula {predicted:<9.4g} measured {mean:<9.4g} +- {spread:<8.1g} {gap:+7.1%}  {note}", flush=True
    )


def spectrum(name, modes):
    k = np.arange(1, modes + 1)
    return np.exp(-k / 2) if name == "exp(-k/2)" else k ** float(name.removeprefix("k^"))


def eigenlearning():
    spectral = Setting(GRID.truth, GRID.bias, spectral_noise=0.1)
    for setting, features, decay, modes, rows, ridge in [
        (GRID, gaussian, "k^0", 5, 100, 0),
        (GRID, gaussian, "k^0", 20, 60, 0),
        (GRID, gaussian, "k^0", 200, 50, 0),
        (GRID, gaussian, "k^-2", 200, 50, 0),
        (GRID, gaussian, "k^-2", 200, 50, 0.01),
        (GRID, signs, "k^-1.2", 200, 50, 0),
        (GRID, gaussian, "exp(-k/2)", 50, 40, 0.001),
        (spectral, gaussian, "k^-1.5", 100, 40, 0.01),
        (GRID, gaussian, "k^0", 40, 40, 0.05),
        (GRID, cosine, "k^-2", 100, 100, 0.01),
        (GRID, gaussian, "k^-2", 100, 10, 0.01),
        (GRID, cosine, "k^0", 20, 60, 0),
        (GRID, gaussian, "k^0", 36, 40, 0),
        (GRID, gaussian, "k^0", 44, 40, 0),
        (GRID, gaussian, "k^0", 40, 40, 1e-4),
        (GRID, gaussian, "exp(-k/2)", 80, 30, 0),
        (GRID, cosine, "k^-2", 100, 50, 1e-4),
        (GRID, cosine, "k^-2", 200, 50, 0),
    ]:
        student = Student(modes, spectrum(decay, modes), ridge=ridge)
        estimate = theory.estimate_risk(setting, student, rows, low_dimensional=features is cosine)
        measured = risks(setting, student, rows, 4000, features)
        note = "" if estimate.holds else f"warns; median {np.median(measured):.3g}"
        show(f"{features.__name__} {decay} m={modes} n={rows} rho={ridge}", estimate.total, measured, note)


def variance():
    """Two cosines, where the printed variance is 0.2; then decay at equal trace, with and without ridge."""
    noise, student = Setting([0], iid_noise=0.04), Student(2, [1, 0.25])
    show("two cosines", theory.ridgeless_risk(noise, student, 2000).total, risks(noise, student, 2000, 4000, cosine))
    noise = Setting([0], iid_noise=1)
    for ridge in (0, 0.01):
        for decay in ("k^-1.5", "k^-2", "k^-4"):
            eigenvalues = spectrum(decay, 400)
            student = Student(400, eigenvalues / eigenvalues.sum(), ridge=ridge)
            show(
                f"{decay} rho={ridge}", theory.estimate_risk(noise, student, 40).total, risks(noise, student, 40, 3000)
            )


def guarantees():
    setting = Setting([1] * 5, [0] * 5 + [0.5**0.5], iid_noise=1)
    measured = risks(setting, Student(5), 50, 40_000)
    show("least squares m=5 n=50", theory.ridgeless_risk(setting, Student(5), 50).total, measured)
    show("coverage of the Gaussian bound", 0.95, measured <= theory.gaussian_guarantee(setting, Student(5), 50).risk)


def adapted():
    setting = Setting(GRID.truth, [-0.2, 0.3, 0.5, 0, 0] + [0.3] * 5, iid_noise=0.1)
    student = theory.adapted_student(setting, 40)
    subset = theory.ridgeless_risk(setting, theory.best_student(setting, 40), 40).total
    predicted = theory.estimate_risk(setting, student, 40).total
    show("adapted kernel n=40", predicted, risks(setting, student, 40, 20_000), f"best subset {subset:.3f}")


def nested_fits(setting, modes, rows, runs, features):
    """For each run, the least-squares coefficients on the first 1, 2, ... `modes` modes."""
    for phi, labels in draws(setting, modes, rows, runs, features):
        gram, products = phi.T @ phi, phi.T @ labels
        yield [np.linalg.solve(gram[:m, :m], products[:m]) for m in range(1, modes + 1)]


def curves():
    """The paper's two risk curves, the second with Gaussian features in place of images."""
    for name, setting, modes, rows, features in [
        ("synthetic iid", synthetic.setting("iid"), 10, 2000, cosine),
        ("synthetic spectral", synthetic.setting("spectral"), 10, 2000, cosine),
        ("cifar's setting", cifar.setting("iid"), 20, 4000, gaussian),
    ]:
        runs = nested_fits(setting, modes, rows, 4000, features)
        measured = np.array([[error(fit, setting.truth) for fit in fits] for fits in runs])
        basis = theory.cosine_grid(modes) if features is cosine else None
        for m in range(1, modes + 1):
            show(
                f"{name} m={m}", theory.ridgeless_risk(setting, Student(m), rows, basis=basis).total, measured[:, m - 1]
            )


def stopping():
    """Choosing m in the synthetic experiment by a few gold labels, and by 200 more of the teacher's."""
    setting, rng = synthetic.setting("iid"), np.random.default_rng(1)
    runs = np.array(
        [[np.pad(c, (0, 10 - len(c))) for c in fits] for fits in nested_fits(setting, 10, 2000, 2000, cosine)]
    )
    gold = [(f"{count} gold", count, setting.truth, 0) for count in (3, 5, 10)]
    for name, count, target, noise in [*gold, ("200 teacher", 200, setting.teacher, 0.2)]:
        misses = [cosine(rng, count, 10) @ (fits - target).T + rng.normal(0, noise, (count, 1)) for fits in runs]
        chosen = np.argmin(np.sum(np.square(misses), axis=1), axis=1)
        risk = np.mean([error(fits[m], setting.truth) for fits, m in zip(runs, chosen, strict=True)])
        print(f"{name} labels: m in 2..5 in {np.mean((chosen >= 1) & (chosen <= 4)):.1%} of runs, risk {risk:.2g}")


def weighting():
    """Noise of variance 1 in the middle half of the inputs and 0.01 elsewhere; weights learned in 8 bins."""
    rng, paper, rows = np.random.default_rng(0), synthetic.setting("iid"), 500
    points = (np.arange(400) + 0.5) / 400
    basis, noise = theory.cosine_grid(10, points=400), np.where(np.abs(points - 0.5) < 0.25, 1, 0.01)
    for name, setting in [("no bias", Setting(paper.truth)), ("the paper's bias", Setting(paper.truth, paper.bias))]:
        measured = []
        for _ in range(4000):
            at = rng.integers(400, size=rows)
            phi, bins = basis[at, :2], at // 50
            labels = basis[at] @ setting.teacher + rng.normal(0, np.sqrt(noise[at]))
            residuals = labels - phi @ np.linalg.solve(phi.T @ phi, phi.T @ labels)
            learned = (np.bincount(bins) / np.bincount(bins, residuals**2))[bins]
            fits = [np.linalg.solve(phi.T * w @ phi, phi.T * w @ labels) for w in (1, 1 / noise[at], learned)]
            measured.append([error(fit, setting.truth) for fit in fits])
        plain, true, learned = np.transpose(measured)
        for kind, weights, values in [("unweighted", np.ones(400), plain), ("true weights", 1 / noise, true)]:
            risk = theory.weighted_risk(setting, Student(2), rows, basis=basis, weights=weights, noise=noise)
            show(f"{name}, {kind}", risk.total, values)
        print(f"{name}, learned weights: measured {learned.mean():.3g}")


def heuristics():
    """The product's own heuristics on the synthetic teacher: 200 runs, 10 gold labels."""
    rng, paper = np.random.default_rng(0), synthetic.setting("iid")
    test = (np.arange(100)[:, None] + 0.5) / 100
    truth = theory.cosine_basis(test, 10) @ paper.truth

    def risk(student):
        return np.mean((student.predict(test) - truth) ** 2)

    def sample(rows, bias, noise):
        x = rng.uniform(size=(rows, 1))
        phi, gold = theory.cosine_basis(x, 10), np.full(rows, np.nan)
        gold[:10] = phi[:10] @ paper.truth
        return x, rng.normal(phi @ (paper.truth + bias * paper.bias), np.sqrt(noise(x[:, 0]))), gold

    def report(names, runs):
        for name, values in zip(names, np.transpose(runs), strict=True):
            print(f"{name:44} risk {values.mean():.2g} +- {values.std() / np.sqrt(len(values)):.1g}", flush=True)

    kernel, runs = theory.Mercer(theory.cosine_basis, spectrum("k^-2", 10)), []
    choices = {
        "stopped by the teacher": ({"filter": "cutoff"}, False),
        "stopped by gold": ({"filter": "cutoff"}, True),
        "reliable modes, from gold": ({"filter": "none", "modes": "reliable"}, True),
        "modes 0 and 1, given": ({"filter": "none", "modes": [0, 1]}, False),
    }
    for _ in range(200):
        x, y, gold = sample(2000, 1, lambda x: 0.04)
        students = [(KernelStudent(kernel, fit_intercept=False, **options), use) for options, use in choices.values()]
        runs.append([risk(student.fit(x, y, gold=gold if use else None)) for student, use in students])
    report(choices, runs)

    student = KernelStudent(theory.Mercer(theory.cosine_basis, [1, 1]), filter="none", fit_intercept=False)
    for bias in (0, 1):
        runs = []
        for _ in range(200):
            x, y, gold = sample(500, bias, lambda x: np.where(np.abs(x - 0.5) < 0.25, 1, 0.01))
            weights = [None, noise_weights(student, x, y), noise_weights(student, x, y, gold=gold)]
            runs.append([risk(student.fit(x, y, sample_weight=w)) for w in weights])
        report([f"bias x{bias}, {name}" for name in ("unweighted", "noise_weights", "noise_weights with gold")], runs)


def decay():
    """compare_kernels' variance, from one sample of 400 rows in 8 dimensions, against that of 60 refits."""
    rng = np.random.default_rng(0)

    def sample():
        x = rng.standard_normal((400, 8))
        return x, rng.normal(np.sin(x[:, 0]) + x[:, 1] * x[:, 2] / 2, 0.7)

    test = rng.standard_normal((1000, 8))
    for ridge in (0.01, 0.001):
        for name, found in compare_kernels(["linear", "rbf", "laplace", "ntk"], *sample(), ridge=ridge).items():
            fits = [KernelStudent(name, "median", level=found.level).fit(*sample()).predict(test) for _ in range(60)]
            show(f"{name} rho={ridge}", found.variance, np.mean((fits - np.mean(fits, axis=0)) ** 2, axis=1) * 60 / 59)


SECTIONS = {
    f.__name__: f
    for f in (eigenlearning, variance, guarantees, adapted, curves, stopping, weighting, heuristics, decay)
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n{section}")
        SECTIONS[section]()
