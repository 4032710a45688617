"""Model-domain PMC: one Gaussian at each step, and every SNR's model at every SNR."""

from typing import Any

import numpy as np

from spkexplore.compensation.model_pmc import Gaussians, compute_mean_power, convert_to_log_spectrum
from spkexplore.experiment.pmc_steps import PmcSteps
from spkexplore.experiment.snr_grid import SnrGrid
from spkexplore.features.hmm_front_end import BAND_COUNT, STATIC_COUNT
from spkexplore.plots.theme import (
    IMPOSTOR,
    NEUTRAL,
    PALETTE,
    TARGET,
    apply_opacity,
    build_axis,
    build_figure,
    get_system_line,
    round_values,
)
from spkexplore.units import Array

STEPS = (
    "1. The models live in the cepstrum",
    "2. An inverse DCT gives log spectra",
    "3. As powers, they simply add",
    "4. Take the log of the sum",
    "5. A DCT leads back to the cepstrum",
)
_COLOURS = {
    "speech": TARGET,
    "noise": IMPOSTOR,
    "sum": PALETTE[2],
    "log-normal": PALETTE[2],
    "log-add": PALETTE[3],
    "Monte Carlo": NEUTRAL,
}
_DB = 10 / np.log(10)
_EER_COLOUR_SCALE = [[0, "#fff7ec"], [0.15, "#fdd49e"], [0.5, "#ef6548"], [1, "#7f0000"]]


def _build_curve(name: str, values: Array, std: Array | None = None) -> list[dict[str, Any]]:
    """A mean, in a band of one standard deviation. Monte Carlo's is drawn as points with bars."""
    x, colour = list(range(1, len(values) + 1)), _COLOURS[name]
    common = {"type": "scatter", "name": name, "legendgroup": name}
    mean = common | {"x": x, "y": round_values(values, 4), "mode": "lines"}
    mean |= {"line": {"color": colour, "width": 3, "dash": "dot" if name == "sum" else "solid"}}
    if std is None:
        return [mean]
    if name == "Monte Carlo":
        bars = {"array": round_values(std), "color": colour, "width": 0, "thickness": 1.5}
        return [mean | {"mode": "markers", "marker": {"color": colour}, "error_y": bars}]
    edge = np.append(values + std, (values - std)[::-1])
    band = {"x": x + x[::-1], "y": round_values(edge), "mode": "none", "fill": "toself"}
    band |= {"fillcolor": apply_opacity(colour, 0.2), "hoverinfo": "skip", "showlegend": False}
    return [common | band, mean]


def plot_pmc_step(steps: PmcSteps, step: int, *, height: int = 270) -> Any:
    """The Gaussians at `STEPS[step]`. Cepstra are drawn without c0, which would dwarf the rest."""
    gaussians: dict[str, Gaussians] = {"speech": steps.speech, "noise": steps.noise}
    if step > 2:
        gaussians = {str(method): each for method, each in steps.combined.items()}
        gaussians["Monte Carlo"] = steps.sampled
    x_axis = build_axis("Mel band", range=[0.5, BAND_COUNT + 0.5])
    if step == 2:
        powers = {name: compute_mean_power(each, "log-normal") for name, each in gaussians.items()}
        powers["sum"] = powers["speech"] + powers["noise"]
        curves = [_build_curve(name, each / powers["sum"].max()) for name, each in powers.items()]
        y_axis = build_axis("Power (peak = 1)", range=[0, 1.05])
    elif step in (1, 3):
        spectra = {name: convert_to_log_spectrum(each) for name, each in gaussians.items()}
        curves = [
            _build_curve(k, _DB * g.means, _DB * np.sqrt(g.variances)) for k, g in spectra.items()
        ]
        y_axis = build_axis("Level (dB)", range=[-40, 25])
    else:
        coefficients = slice(1, STATIC_COUNT)
        curves = [
            _build_curve(k, g.means[coefficients], np.sqrt(g.variances[coefficients]))
            for k, g in gaussians.items()
        ]
        x_axis, y_axis = (
            build_axis("Coefficient", range=[0.5, STATIC_COUNT - 0.5]),
            build_axis("Value", range=[-11, 11]),
        )
    traces = [trace for curve in curves for trace in curve]
    legend = {"tracegroupgap": 0, "font": {"size": 12}}
    return build_figure(traces, height=height, xaxis=x_axis, yaxis=y_axis, legend=legend)


def plot_snr_grid(grid: SnrGrid, *, height: int = 380) -> Any:
    """The EER of each model (rows) at each test SNR (columns)."""
    names = ["Clean", *(f"{level:+g} dB" for level in grid.levels), "Selected"]
    cells = {
        "type": "heatmap",
        "x": list(grid.snrs),
        "y": names,
        "z": round_values(np.vstack([grid.clean, grid.fixed, grid.selected]), 1),
        "zmin": 0,
        "zmax": 50,
        "colorscale": _EER_COLOUR_SCALE,
        "xgap": 1,
        "ygap": 1,
        "texttemplate": "%{z:.0f}",
        "colorbar": {"title": {"text": "EER (%)"}, "thickness": 12},
        "hovertemplate": "%{y} model, tests at %{x} dB: EER %{z}%<extra></extra>",
    }
    return build_figure(
        [cells],
        height=height,
        xaxis=build_axis("SNR of the tests (dB)", tick0=0, dtick=6, showgrid=False),
        yaxis=build_axis("Model", type="category", autorange="reversed", showgrid=False),
        margin={"t": 8},
    )


def plot_selection_curves(grid: SnrGrid, *, height: int = 380) -> Any:
    """Automatic selection beside the model for the true SNR, and the clean one."""
    rows = (
        ("hmm", "Clean model", grid.clean, 3),
        ("pmc-hmm", "Model for the true SNR", grid.true_model, 8),  # The next lies on it.
        ("selected-hmm", "Selected by likelihood", grid.selected, 3),
    )
    traces = [
        {"type": "scatter", "name": label, "x": list(grid.snrs), "y": round_values(eers, 2)}
        | {
            "mode": "lines+markers",
            "line": get_system_line(system) | {"dash": "solid", "width": width},
        }
        for system, label, eers, width in rows
    ]
    return build_figure(
        traces,
        height=height,
        xaxis=build_axis("SNR of the tests (dB)", tick0=0, dtick=6),
        yaxis=build_axis("EER (%)", range=[-1, 55]),
    )
