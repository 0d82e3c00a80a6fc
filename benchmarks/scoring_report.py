"""The scoring benchmark's tables and chart."""

from pathlib import Path

from scoring_peers import PEERS
from timing import print_table

NATIVE, PLAIN_O2, AVX2 = "treegen", "treegen, plain -O2", "treegen, AVX2 only"

Results = dict[str, dict[str, dict[str, float]]]  # by model, measure and contestant


def print_tables(results: Results) -> None:
    measures = {
        "batch": ("Batch, ns a row", ",.0f"),
        "one_row": ("One row a call, ns", ",.0f"),
        "build": ("Export and compile, CPU s", ".1f"),
    }
    for measure, (title, spec) in measures.items():
        columns = [result[measure] for result in results.values()]
        rows = [
            [name, *(format(column[name], spec) if name in column else "" for column in columns)]
            for name in (*PEERS, NATIVE, PLAIN_O2, AVX2)
            if any(name in column for column in columns)
        ]
        rows += [
            [f"Best peer / {name}", *(_lead(column, name) for column in columns)]
            for name in (NATIVE, AVX2)
        ]
        print()
        print_table([title, *results], rows)


def _lead(figures: dict[str, float], ours: str) -> str:
    peers = [figure for name, figure in figures.items() if name in PEERS]
    return f"**{min(peers) / figures[ours]:.1f}x**" if peers else ""


def draw_chart(results: Results, path: Path) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 2.3 * -(-len(results) // 2)), layout="constrained")
    figure.suptitle("Million rows a second on one thread (longer is better)")
    panels = figure.subplots(-(-len(results) // 2), 2, squeeze=False).flat
    for axes, (title, result) in zip(panels, results.items(), strict=False):
        rates = {name: 1e3 / ns for name, ns in result["batch"].items() if name != PLAIN_O2}
        names = sorted(rates, key=rates.get)
        colours = ["#9aa5b1" if name in PEERS else "#2b7a4b" for name in names]
        bars = axes.barh(names, [rates[name] for name in names], color=colours)
        axes.bar_label(bars, fmt="%.2f", padding=3)
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axes.set_xticks([])
        axes.margins(x=0.12)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "treegen"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
