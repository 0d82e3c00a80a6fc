"""A script that holds one local Spark session, and answers each pickled job on its input.

A job is a Parquet file, the names for it and its columns, and queries. The reply has each query's
column names and rows, or is the text of an error.
"""

import os
import pickle
import sys
from typing import Any

_SETTINGS = {
    "spark.master": "local[1]",  # one thread also keeps the rows in order
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.driver.memory": "2g",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


def _answers(spark: Any, path: str, table: str, names: list[str], queries: list[str]) -> list[Any]:
    view = "`" + table.replace("`", "``") + "`"
    spark.read.parquet(path).toDF(*names).createOrReplaceTempView(view)
    return [(frame.columns, list(map(tuple, frame.collect()))) for frame in map(spark.sql, queries)]


def main() -> None:
    from pyspark.sql import SparkSession

    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever Spark prints stays out of the replies
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        job = pickle.load(sys.stdin.buffer)
        reply: object
        try:
            reply = _answers(SparkSession.builder.config(map=_SETTINGS).getOrCreate(), *job)
        except Exception as error:
            reply = str(error)
        pickle.dump(reply, replies)
        replies.flush()
    if session := SparkSession.getActiveSession():
        session.stop()


if __name__ == "__main__":
    main()
