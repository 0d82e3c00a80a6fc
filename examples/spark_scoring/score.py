"""Score a partitioned Parquet set on Spark, with a query that treegen exported.

python score.py QUERY INPUT_FOLDER OUTPUT_FOLDER [--by COLUMN] [--master URL]
"""

import argparse
from pathlib import Path

from pyspark.sql import SparkSession


def connect(master: str | None) -> SparkSession:
    if master:
        return SparkSession.builder.master(master).getOrCreate()
    local = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}
    return SparkSession.builder.master("local[2]").config(map=local).getOrCreate()


def main() -> None:
    parser = argparse.ArgumentParser(description="Score a partitioned Parquet set on Spark.")
    parser.add_argument("query", type=Path, help="from treegen export --dialect spark")
    parser.add_argument("source")
    parser.add_argument("destination")
    parser.add_argument("--by", action="append", default=[], help="a column to partition by")
    parser.add_argument("--master", help="a cluster's URL; without it, a local session starts")
    arguments = parser.parse_args()
    with connect(arguments.master) as spark:
        # Otherwise the folder `code=007` would give the number 7.
        spark.conf.set("spark.sql.sources.partitionColumnTypeInference.enabled", "false")
        spark.read.parquet(arguments.source).createOrReplaceTempView("input")
        scored = spark.sql(arguments.query.read_text(encoding="utf-8"))
        scored.write.partitionBy(*arguments.by).parquet(arguments.destination)


if __name__ == "__main__":
    main()
