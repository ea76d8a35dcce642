"""Out-of-sample tracking error of the tradable weights, as a share of the top-K baseline's.

python -m benchmarks.tracking
"""

from statistics import geometric_mean

from benchmarks.service import fresh_server, on_data
from tests.market_data import TRACKING_CASES, index_and_members


def standard():
    """The cases that the defaults were developed on."""
    for name, periods in TRACKING_CASES.items():
        yield name, *index_and_members(name), periods, (10, 25, 45)


def other_windows():
    """Sizes and windows of the same data that played no part in choosing the defaults."""
    for name in TRACKING_CASES:
        history, frequency = index_and_members(name)
        for start, periods in (20, 80), (110, 78):
            yield (
                f"{name} from row {start}",
                history[start:][: periods + 78],
                frequency,
                periods,
                (5, 15, 30),
            )


def other_data():
    """Data that played no part either."""
    yield "orlib_indtrack7", *index_and_members("orlib_indtrack7"), 145, (15, 30, 60)
    for name, periods, starts in ("sp500", 504, (0, 500, 1000)), ("ff49", 156, (0, 1000, 2000)):
        history, frequency = index_and_members(name)
        for start in starts:
            yield (
                f"{name} from row {start}",
                history[start:][: periods * 3 // 2],
                frequency,
                periods,
                (5, 15, 30),
            )


def main():
    with fresh_server() as server:
        for group in standard, other_windows, other_data:
            ratios = []
            for name, history, frequency, periods, sizes in group():
                request = {
                    "kind": "deep_portfolio",
                    "index": history.columns[0],
                    "calibration_periods": periods,
                    "sizes": [size for size in sizes if size < history.shape[1]],
                    "seed": 1,
                }
                found = {
                    point["size"]: point["tradable"]["tracking_error"]
                    / point["baselines"]["top_k"]["tracking_error"]
                    for point in server.run(on_data(server, request, history, frequency))[
                        "frontier"
                    ]
                }
                print(name, *(f"{size}: {ratio:.2f}" for size, ratio in found.items()), sep="  ")
                ratios += found.values()
            figures = f"geometric mean {geometric_mean(ratios):.3f}, worst {max(ratios):.2f}"
            print(f"{group.__name__}: {len(ratios)} cases, {figures}\n", flush=True)


if __name__ == "__main__":
    main()
