"""Score a partitioned Parquet set with Dask, and write it out again with a `prediction` column.

python score.py MODEL INPUT_FOLDER OUTPUT_FOLDER [--scheduler ADDRESS]
"""

import argparse

import dask
import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client

import treegen


def with_predictions(part: pd.DataFrame, model: treegen.Model) -> pd.DataFrame:
    predictions = pd.Series(model.predict(part), part.index)
    # An empty part must give the column the same type as the others do.
    is_text = model.classes is not None and isinstance(model.classes[0], str)
    return part.assign(prediction=predictions.astype("string") if is_text else predictions)


def score(model: treegen.Model, source: str, destination: str) -> None:
    table = dd.read_parquet(source)
    shape = with_predictions(table.head(0), model)
    # As a delayed value, the model is pickled once and not once for each part.
    table.map_partitions(with_predictions, dask.delayed(model), meta=shape).to_parquet(destination)


def connect(scheduler: str | None) -> Client:
    if scheduler:
        return Client(scheduler)
    return Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def main() -> None:
    parser = argparse.ArgumentParser(description="Score a partitioned Parquet set with Dask.")
    parser.add_argument("model")
    parser.add_argument("source")
    parser.add_argument("destination")
    parser.add_argument("--scheduler", help="a cluster's address; without it, a local one starts")
    arguments = parser.parse_args()
    with connect(arguments.scheduler):
        score(treegen.load(arguments.model), arguments.source, arguments.destination)


if __name__ == "__main__":
    main()
